"""Rules, and the pure functions that decide a request by them."""

from collections.abc import Container, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple, TypeAlias

import attrs

Verdict: TypeAlias = Literal["allow", "ask", "deny"]

VERDICTS: tuple[Verdict, ...] = ("allow", "ask", "deny")  # from the weakest to the strongest
ANY = "*"


@attrs.frozen
class Rule:
    """What happens when an action touches a resource. Both are patterns, with `*` and `?` as wildcards."""

    action: str
    resource: str
    effect: Verdict

    def __attrs_post_init__(self) -> None:
        for name, pattern in (("action", self.action), ("resource", self.resource)):
            if not isinstance(pattern, str) or not pattern:
                raise ValueError(f'A rule\'s {name} must be a pattern such as "*", not {pattern!r}')
        if self.effect not in VERDICTS:
            raise ValueError(f'A rule\'s effect must be "allow", "ask" or "deny", not {self.effect!r}')


class Grant(NamedTuple):
    """What a person allowed for the rest of a session.

    It is exact, not a pattern: a model chooses the resource, so approving `rm *` must not approve `rm -r /`.
    """

    action: str
    resource: str


def matches(pattern: str, text: str) -> bool:
    """Match the whole text. A pattern that ends in ` *` also matches without that ending."""
    glob = pattern.replace("[", "[[]")  # `fnmatch` has character classes, and rules have none
    return fnmatchcase(text, glob) or (glob.endswith(" *") and fnmatchcase(text, glob[:-2]))


def verdict_on(rules: Sequence[Rule], action: str, resource: str) -> Verdict:
    """The last rule that matches wins, and no match asks."""
    for rule in reversed(rules):
        if matches(rule.action, action) and matches(rule.resource, resource):
            return rule.effect
    return "ask"


def decide(
    rules: Sequence[Rule], action: str, resources: Iterable[str], grants: Container[Grant] = ()
) -> Verdict:
    """Give the strongest verdict on any of the resources. A grant answers an `ask`, and nothing else."""

    def granted(resource: str) -> Verdict:
        verdict = verdict_on(rules, action, resource)
        return "allow" if verdict == "ask" and Grant(action, resource) in grants else verdict

    return max(map(granted, resources), key=VERDICTS.index)


def denies_wholly(rules: Sequence[Rule], action: str) -> bool:
    """Whether the action is denied whatever its resource."""
    for rule in reversed(rules):
        if matches(rule.action, action):
            if rule.effect != "deny":
                return False
            if not narrows(rule):
                return True
    return False


def narrows(rule: Rule) -> bool:
    """Whether the rule is about some resources only."""
    return bool(rule.resource.strip(ANY))


def naming(rules: Sequence[Rule], action: str) -> tuple[Rule, ...]:
    """The rules for an action that is allowed unless a rule spells out its name."""
    return (Rule(action, ANY, "allow"), *(rule for rule in rules if rule.action == action))


def at_least_asking(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """The rules for an action that only a person can allow."""
    return tuple(attrs.evolve(rule, effect="ask") if rule.effect == "allow" else rule for rule in rules)
