"""What the usual names of rows and columns say about their role, in files and in frames."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def key(name: Any) -> str:
    """A name without case, spaces and punctuation: 'Sample ID' and '#sample_id' are the same."""
    return _NOT_ALPHANUMERIC.sub("", str(name).casefold())


def _words(text: str, ending: str = "") -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(text.split())}){ending}")


_NAMING = "(?:s|ids?|names?|no|nr|num|number|code|label)?"
SAMPLE = _words(
    "sample site plot station quadrat transect location locality assemblage community group library "
    "repertoire subject patient donor trap stand document doc unit samplingunit relev[eé]",
    _NAMING,
)
_VARIANT = "otu asv zotu esv sv"
_CLASS = "type category item character"
SYMBOL = _words(
    f"{_VARIANT} {_CLASS} species spp? taxon taxa feature symbol token word term kmer ngram "
    "clonotype rawclonotype clone morphospecies scientific common speciescommon speciesscientific "
    "clade allele haplotype esp[eè]ce esp[eé]cie specie soort",
    _NAMING,
)
VARIANT = _words(_VARIANT, _NAMING)  # symbols that are finer than species
CLASS = _words(_CLASS, _NAMING)  # symbols only where nothing else is; a site has a type too
NAME = _words(
    "id name label key code x v1 index row rowname rownames rowlabels unnamed0 var1 no nr sn s[lr]?no"
)
COUNT = _words(
    "counts? abundances? abund freq frequency reads readcounts? numreads nreads clones clonecounts? "
    "duplicatecount consensuscount umis umicounts? uniqueumicount uniquemoleculecount templates seqreads "
    "counttemplatesreads counttemplates countreads individuals individualcount numberofindividuals "
    "occurrences newestreads uniquetagcountmolecule copy dupcount"
)
# Too common as the name of a sample or a species to pick a column from among several of numbers.
WEAK_COUNT = _words("n len size number num total value quantity")
TAXONOMY = _words(
    "taxonomy consensuslineage lineage classification domain superkingdom kingdom phylum class order family "
    "subfamily genus sequence seq repseq representativesequence taxid ncbitaxid taxonomyid confidence "
    r"rank\d pident evalue bitscore"
)
# What a sheet says about its rows or columns. Neither a sample nor a species is called so.
_ASIDE = (
    "year latitude longitude (?:elev|elevation|altitude|(?:water)?depth)(?:[ck]?m|ft|masl)? "
    "(?:soil|water|air)?(?:ph|temp(?:erature)?(?:deg)?[cf]?|moisture|salinity(?:ppt|psu)?) area(?:ha|k?m2) "
    "canopycover rainfall(?:mm)? length notes? comments? remarks? description mean average median stdev "
    "(?:species|taxon|taxa)?richnesss? (?:no|num|number|n|total)(?:of)?(?:species|taxa|otus|asvs) "
    "(?:shannon|simpson)(?:index|diversity|h|d|wiener[a-z]*) evenness "
    "easting northing utm[a-z]? [xy]coord(?:inate)? coord(?:inate)?[xy] "
    "rank code aphiaid biomass cumulative[a-z]* krakenassignedreads addedreads presentin"
)
ASIDE = _words(_ASIDE)
COVARIATE = _words(
    f"{_ASIDE} month week day date time season lat lon long replicate rep block age treatment "
    "trap(?:days|nights) slope aspect distance(?:k?m)? (?:effort|duration)(?:min|h)? wind"
)
OCCASION = _words("year month day date time season visit rep replicate treatment")
ROW_NUMBER = _words(r"id index unnamed\d+")
_OF_TEXT = _words("word token term ngram doc document", _NAMING)
RECEPTOR = _words("cdr3.* junction.* nucleotide aminoacid rearrangement [an]+seqcdr3 vcall")
TOTAL = _words(
    "totals? sums? grandtotal all(?:sites|plots|samples|species|taxa)? overall "
    "summe gesamt totaal totale somme suma "
    "(?:row|col|column|sample|site|plot|species)(?:total|sum)s? [a-z]*subtotals? total[a-z]+ sumof[a-z]+ "
    "sum(?:templates|reads)"
)
AVERAGE = _words("mean average avg median mittelwert moyenne")
STATISTIC = _words(
    "n count sd std stdev stddev standarddeviation se sem var variance min max minimum maximum"
)
UNITS = _words(
    "(?:numberof|noof|num|total)(?:sampling)?(?:units|plots|samples|traps|quadrats) "
    "n?t n?units n?samplingunits? n?plots n(?:samples|traps|quadrats|sites)"
)
_SHARES = re.compile(  # but 'Salt 5%' and 'Fraction 2' are samples
    r"(?<!\d)%|percent|\bpct\b|proportion|rel(?:ative)?[\W_]*abund|_frac$|^fraction_total|^share$",
    re.IGNORECASE,
)
_BINOMIAL = re.compile(r"[A-Z][a-z]+[ ._](?:[a-z]{2,}(?:a|ae|i|is|us|um|ans|ens|oides)|spp?\.?\d*)")
_SEQUENCE = re.compile(r"[ACGTUN]{20,}|[0-9a-f]{32}|[dk]__.*")
_NUMBERED = re.compile(r"([^\W\d_]+)[\W_]*(?:\d+[a-zA-Z]?|(?<=[\W_])[A-Za-z]|(?<=[a-z])[A-Z])")


def has_role(name: Any, *roles: re.Pattern[str]) -> bool:
    """Whether a name is one of the usual names of any of the roles."""
    word = key(name)
    return any(role.fullmatch(word) for role in roles)


def with_role(names: Sequence[Any], *roles: re.Pattern[str]) -> list[int]:
    """The positions of the names that have any of the roles."""
    return [position for position, name in enumerate(names) if has_role(name, *roles)]


def are_words(names: Sequence[Any], corner: Any) -> bool:
    """Whether names are the words of texts, among which 'year' and 'mean' are symbols like any other."""
    return has_role(corner, _OF_TEXT) or "the" in names or "and" in names


def names_shares(name: Any) -> bool:
    """Whether a column's name says that it holds percentages or proportions."""
    return bool(_SHARES.search(str(name)))


def named_like(names: Sequence[str]) -> re.Pattern[str] | None:
    """SAMPLE for names such as 'Plot 1', SYMBOL for 'OTU_7' or DNA, None where most say nothing."""
    roles = [_role_of_member(name) for name in names[:100]]
    return next((role for role in (SAMPLE, SYMBOL) if roles.count(role) > len(roles) / 2), None)


def are_binomials(names: Sequence[str]) -> bool:
    """Whether most names look like Latin names of species. Sites may too, so this decides nothing alone."""
    return 2 * sum(bool(_BINOMIAL.fullmatch(name)) for name in names[:100]) > len(names[:100])


def votes_for_rows(corner: Any, rows: Sequence[str], columns: Sequence[str], others: Sequence[Any]) -> int:
    """Above 0 where the names say that a wide table's samples are its rows, below 0 for its columns.

    `corner` heads the names of the rows, though people also use it for those of the columns. `others` are
    the columns without counts.
    """
    if key(corner) == "otuid":  # as QIIME and biom write it
        return -1
    lean = {SAMPLE: 1, SYMBOL: -1, None: 0}
    votes = lean[named_like(rows)] - lean[named_like(columns)]
    if has_role(corner, SAMPLE):
        return votes + 1 - are_binomials(rows)
    if has_role(corner, SYMBOL, RECEPTOR):
        return votes - 1 + are_binomials(columns)
    return votes - any(has_role(name, TAXONOMY, SYMBOL) and not has_role(name, CLASS) for name in others)


def _role_of_member(name: str) -> re.Pattern[str] | None:
    if _SEQUENCE.fullmatch(name):
        return SYMBOL
    numbered = _NUMBERED.fullmatch(name[:100])
    return next((role for role in (SAMPLE, SYMBOL) if numbered and has_role(numbered[1], role)), None)
