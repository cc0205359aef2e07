"""What the user has chosen for one session, with `/model`, `/profile` and `/effort`."""

from nub_lsp.config.layers import Flags
from nub_lsp.session.nodes import MarkNode
from nub_lsp.session.session import Session

DEFAULT_EFFORT = "default"  # the choice that leaves it to the configuration again


class SessionChoices:
    """A choice made in this process beats a launch flag, which beats a stored choice."""

    def __init__(self, launch: Flags, session: Session) -> None:
        self._launch = launch
        self._session = session
        self._made_here = Flags()

    @property
    def flags(self) -> Flags:
        """Return the launch flags with the choices applied."""
        effort = self._made_here.effort or self._launch.effort or self._session.effort
        return self._launch._replace(
            model=self._made_here.model or self._launch.model or self._session.model,
            profile=self._made_here.profile or self._launch.profile or self._session.profile,
            effort=None if effort == DEFAULT_EFFORT else effort,
        )

    @property
    def overrides_a_flag(self) -> bool:
        """Tell whether a choice would lose to a launch flag if the session were opened anew."""
        names = ("model", "profile", "effort")
        return any(getattr(self._made_here, name) and getattr(self._launch, name) for name in names)

    def choose(
        self, *, model: str | None = None, profile: str | None = None, effort: str | None = None
    ) -> None:
        self._session.add(MarkNode(model=model, profile=profile, effort=effort))
        self._made_here = Flags(
            model=model or self._made_here.model,
            profile=profile or self._made_here.profile,
            effort=effort or self._made_here.effort,
        )
