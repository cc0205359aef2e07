"""A list to choose from with the arrow keys, which typing narrows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from rich.console import Group
from rich.text import Text

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli.chat.paint import plain
from nub_lsp.core.display import counted


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    mark: str = ""  # set on the one that is current


class Picker:
    def __init__(
        self,
        title: str,
        options: Sequence[Option],
        verb: str,
        choose: Callable[[str], None],
        delete: Callable[[str], None] | None = None,
    ) -> None:
        self.title = title
        self.verb = verb  # what Enter does, for the hint
        self.choose = choose
        self.delete = delete
        self._options = self._shown = options
        self._index = next((index for index, each in enumerate(options) if each.mark), 0)

    @property
    def selected(self) -> str | None:
        return self._shown[self._index].value if self._shown else None

    def move(self, steps: int) -> None:
        self._index = max(min(self._index + steps, len(self._shown) - 1), 0)

    def narrow(self, typed: str) -> None:
        """Show only the options that have every typed word, and keep the selection if it fits."""
        selected = self.selected
        words = typed.lower().split()
        self._shown = [
            option for option in self._options if all(w in option.label.lower() for w in words)
        ]
        values = [option.value for option in self._shown]
        self._index = values.index(selected) if selected in values else 0

    def block(self, width: int, height: int) -> Group:
        first = max(min(self._index - height // 2, len(self._shown) - height), 0)
        place = f"  {self._index + 1}/{len(self._shown)}" if self._shown else "  nothing matches"
        rows = [_fitted(plain(self.title, "bold"), Text(place, "dim"), width)] if self.title else []
        for index, option in enumerate(self._shown[first : first + height], first):
            sign, style = ("▸", "bold") if index == self._index else (" ", "")
            mark = Text(option.mark and f"  ← {option.mark}", "green")
            rows.append(_fitted(plain(f"{sign} {option.label}", style), mark, width))
        return Group(*rows)


def _fitted(text: Text, ending: Text, width: int) -> Text:
    """Return one row, where `text` is cut so that `ending` stays in sight."""
    text.truncate(max(width - ending.cell_len, 4), overflow="ellipsis")
    return Text.assemble(text, ending, no_wrap=True)


def picker_for(text: str, session: CurrentSession, send: Callable[[str], None]) -> Picker | None:
    """Return a picker for a command that would only list things, or else None.

    Choosing an option sends the command that acts on it.
    """
    if text == "/tree" and (nodes := _nodes(session)):
        return Picker("Go on from", nodes, "rewinds", lambda node: send(f"/rewind {node}"))
    if text == "/sessions" and (sessions := _sessions(session)):
        return Picker(
            "Sessions",
            sessions,
            "switches",
            lambda name: send(f"/sessions {name}"),
            lambda name: send(f"/sessions delete {name}"),
        )
    return None


def _nodes(session: CurrentSession) -> list[Option]:
    return [
        Option(row.id, str(row.model_copy(update={"head": False})), "head" if row.head else "")
        for row in session.api.tree(session.id)
    ]


def _sessions(session: CurrentSession) -> list[Option]:
    return [
        Option(
            each.id,
            f"{datetime.fromisoformat(each.time).astimezone():%m-%d %H:%M}  {each.title}"
            f"  ({counted(each.nodes, 'node')}, {each.id})",
            "current" if each.id == session.id else "",
        )
        for each in session.api.sessions()
    ]
