"""A row of line plots that also prints what it draws."""

from contextlib import AbstractContextManager

from matplotlib import pyplot

from calibayes.results import plotting


class Figure(AbstractContextManager):
    """Saved to `path` at the end of the `with` block."""

    def __init__(self, path, panels):
        self.path, self.panels = path, plotting.panels(panels, size=(4.4, 3.3))
        print(f"\n{path.name}")

    def line(self, panel, name, x, y):
        ax = self.panels[panel]
        place = len(ax.lines)
        ax.plot(x, y, color=plotting.colour(place), marker=plotting.marker(place), markersize=4, label=name)
        print(
            f"  panel {panel + 1}, {name}:",
            ", ".join(f"{a:.3g}: {b:.3g}" for a, b in zip(x, y, strict=True)),
            flush=True,
        )

    def level(self, panel, y, name):
        self.panels[panel].axhline(y, color=plotting.GREY, linewidth=1, linestyle="--", label=name)

    def boundary(self, panel, x, name, linestyle="--"):
        self.panels[panel].axvline(x, color=plotting.GREY, linewidth=1, linestyle=linestyle, label=name)

    def label(self, panel, title, x, y, **settings):
        plotting.label(self.panels[panel], x=x, y=y, title=title)
        self.panels[panel].set(**{"xscale": "log", **settings})

    def __exit__(self, kind, *_):
        figure = self.panels[0].figure
        if kind is None:
            for ax in self.panels:
                ax.legend(frameon=False, fontsize="x-small")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            figure.savefig(self.path, dpi=90)
        pyplot.close(figure)
