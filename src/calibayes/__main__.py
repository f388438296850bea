from calibayes.cli.main import main

main(prog_name="calibayes")
