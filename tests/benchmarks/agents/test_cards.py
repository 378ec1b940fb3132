"""The card game: Aquawar's rules case by case, the opponents, and whole games by the CLI."""

import json
import re
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.benchmarks.agents.cards.engine import (
    KINDS,
    MOST_TURNS,
    OPPONENTS,
    Aquawar,
    FishAction,
    GreedyOpponent,
    Guess,
    RandomOpponent,
)
from evalsite.benchmarks.agents.cards.texts import (
    BadMove,
    first_object,
    read_action,
    read_guess,
    view,
)
from tests.support.agents.cards import is_guessing, plays_cards
from tests.support.api import error

SPRAY, FLAME, EEL, SUNFISH = range(4)
FULL = (400, 400, 400, 400)


def game_with(own=FULL, enemy=FULL):
    game = Aquawar(list(KINDS), list(KINDS))
    for side, hps in zip(game.sides, (own, enemy), strict=True):
        for fish, left in zip(side.fish, hps, strict=True):
            fish.hp, fish.is_alive = left, left > 0
    return game


def hp(side):
    return tuple(fish.hp for fish in side.fish)


def hit(target):
    return FishAction(FLAME, "normal", target)


@pytest.mark.parametrize(
    ("before", "action", "own", "enemy"),
    [
        (FULL, hit(SPRAY), FULL, (300, 400, 400, 400)),
        # Deflect: the living allies split 30%, which the other deflecting fish does not pass on.
        (FULL, hit(EEL), FULL, (390, 390, 330, 390)),
        ((0, 400, 400, 400), hit(SUNFISH), FULL, (0, 385, 385, 330)),
        ((0, 0, 400, 0), hit(EEL), FULL, (0, 0, 300, 0)),
        # Counter: below 120, by each other living spray or flame, and only after a direct hit.
        ((220, 400, 400, 400), hit(SPRAY), FULL, (120, 400, 400, 400)),
        ((219, 400, 400, 400), hit(SPRAY), (400, 370, 400, 400), (119, 400, 400, 400)),
        ((219, 0, 400, 400), hit(SPRAY), FULL, (119, 0, 400, 400)),
        ((400, 400, 50, 400), hit(EEL), (400, 340, 400, 400), (390, 390, 0, 390)),
        ((100, 400, 400, 400), hit(EEL), FULL, (90, 390, 330, 390)),
        # A counter is not deflected.
        ((50, 400, 0, 0), FishAction(EEL, "normal", SPRAY), (400, 400, 370, 400), (0, 400, 0, 0)),
        (FULL, FishAction(SPRAY, "Area"), FULL, (316, 316, 344, 344)),
        (FULL, FishAction(EEL, "Area"), FULL, (316, 316, 344, 344)),
        # 21 split in two is 10 each.
        ((400, 400, 400, 0), FishAction(SPRAY, "Area"), FULL, (320, 320, 351, 0)),
        # The spray is at 0 HP when the flame is hit, and still counters.
        ((10, 150, 0, 0), FishAction(SPRAY, "Area"), (340, 400, 400, 400), (0, 80, 0, 0)),
        (FULL, FishAction(SUNFISH, "Infight", EEL), (400, 400, 325, 400), FULL),
    ],
)
def test_damage(before, action, own, enemy):
    game = game_with(enemy=before)
    game.act(action)
    assert [hp(side) for side in game.sides] == [own, enemy]
    assert [fish.is_alive for fish in game.sides[1].fish] == [left > 0 for left in enemy]


def test_attack_grows_by_infight_and_by_every_200_damage_to_a_deflecting_fish():
    game = game_with()
    attacks = []
    for _ in range(3):
        game.act(FishAction(FLAME, "Infight", EEL))
        game.act(FishAction(SUNFISH, "Infight", SPRAY))
        attacks.append([fish.attack for fish in game.sides[0].fish])
    assert attacks == [[200, 340, 200, 200], [200, 480, 200, 200], [200, 620, 240, 200]]
    assert game.sides[1].fish[SPRAY].attack == 200


@pytest.mark.parametrize(("fish", "left"), [(SPRAY, 330), (EEL, 281)])
def test_only_the_eels_area_grows_with_its_attack(fish, left):
    game = game_with(enemy=(400, 0, 0, 0))
    game.mover.fish[fish].attack = 340
    game.act(FishAction(fish, "Area"))
    assert hp(game.sides[1])[0] == left


def test_a_right_guess_reveals_and_hurts_once_and_sets_off_nothing():
    game = game_with(enemy=(400, 50, 130, 400))
    assert not game.guess(Guess("eel", SPRAY))
    assert hp(game.enemy) == (400, 50, 130, 400)
    assert [game.guess(Guess("eel", EEL)) for _ in range(2)] == [True, False]
    assert (hp(game.mover), hp(game.enemy)) == (FULL, (350, 0, 80, 350))
    assert [fish.position for fish in game.enemy.hidden()] == [SPRAY, SUNFISH]
    assert game.enemy.fish[EEL].wounds == 0


@pytest.mark.parametrize(
    ("enemy", "winner"), [((10, 10, 0, 0), 0), ((10, 400, 0, 0), 1), ((400, 400, 0, 0), None)]
)
def test_a_side_without_fish_loses_unless_its_move_wiped_out_both(enemy, winner):
    game = game_with(own=(30, 0, 0, 0), enemy=enemy)
    game.act(FishAction(SPRAY, "Area"))
    assert game.winner == winner


@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        ((10, 10, 0, 0), (400, 0, 0, 0), 0),
        ((200, 200, 0, 0), (390, 5, 0, 0), 0),
        ((200, 200, 0, 0), (190, 210, 0, 0), 1),
        ((190, 210, 0, 0), (200, 200, 0, 0), 0),
        ((200, 200, 0, 0), (200, 200, 0, 0), 1),
    ],
)
def test_the_last_turn_is_followed_by_the_tie_breaks(first, second, winner):
    game = game_with(first, (second[0] + 100, *second[1:]))
    game.turns = 62
    game.act(hit(SPRAY))
    assert (hp(game.sides[0]), hp(game.sides[1]), game.winner) == (first, second, winner)


@pytest.mark.parametrize(
    ("own", "enemy", "last", "action"),
    [
        (FULL, (400, 101, 100, 400), None, FishAction(SPRAY, "normal", EEL)),
        (FULL, (400, 101, 400, 400), None, FishAction(SPRAY, "Area")),
        ((0, 400, 400, 400), FULL, None, FishAction(EEL, "Area")),
        (FULL, (0, 0, 0, 400), None, FishAction(SPRAY, "normal", SUNFISH)),
        ((0, 400, 0, 400), FULL, EEL, hit(EEL)),
        ((0, 400, 0, 400), (0, 400, 0, 400), EEL, hit(FLAME)),
    ],
)
def test_the_greedy_opponent_acts(own, enemy, last, action):
    game = game_with(own, enemy)
    game.enemy.last_action = last and FishAction(last, "Area")
    assert GreedyOpponent("seed").action(game) == action


def test_the_greedy_opponent_knows_a_fish_by_its_skill_and_passive():
    game, opponent = game_with(), GreedyOpponent("seed")
    game.act(FishAction(EEL, "Area"))
    assert len({opponent.guess(game).kind for _ in range(200)}) == 9
    game.act(hit(EEL))
    game.act(hit(SPRAY))
    assert {opponent.guess(game) for _ in range(20)} == {Guess("eel", EEL)}


def test_the_random_opponent_uses_its_first_fish_and_mostly_its_skill():
    opponent, game = RandomOpponent("seed"), game_with((0, 400, 0, 400), (0, 0, 400, 400))
    actions = [opponent.action(game) for _ in range(1000)]
    assert set(actions) == {hit(EEL), FishAction(FLAME, "Infight", SUNFISH)}
    assert actions.count(hit(EEL)) == pytest.approx(300, abs=45)
    assert {opponent.guess(game) for _ in range(50)} == {Guess(kind, EEL) for kind in KINDS}
    assert {opponent.action(game_with((0, 400, 0, 0))) for _ in range(20)} == {hit(SPRAY)}


def states_of(seed, names):
    players = [OPPONENTS[name](f"{seed} {seat}") for seat, name in enumerate(names)]
    game = players[0].deal()
    states = [deepcopy(game.sides)]
    while game.winner is None:
        assert len(states) <= MOST_TURNS
        players[game.seat].take_turn(game)
        states.append(deepcopy(game.sides))
    return states


@given(st.integers(), st.tuples(*[st.sampled_from(list(OPPONENTS))] * 2))
def test_games_end_hp_never_rises_and_a_seed_fixes_the_game(seed, names):
    states = states_of(seed, names)
    assert states == states_of(seed, names)
    for seat in range(2):
        for history in zip(*(hp(state[seat]) for state in states), strict=True):
            assert [*history, 0] == sorted([*history, 0], reverse=True)
    assert not all(side.living() for side in states[-1])


def test_every_line_up_is_dealt_and_no_view_gives_it_away():
    games = [RandomOpponent(str(seed)).deal() for seed in range(200)]
    assert len({tuple(fish.kind for fish in game.enemy.fish) for game in games}) == 24
    games = [Aquawar(list(KINDS), [fish.kind for fish in game.enemy.fish]) for game in games]
    assert len({view("guess", game, "") + view("action", game, "") for game in games}) == 1


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ('I think {so}: ```json\n{"a": 1}\n``` or {"a": 2}', {"a": 1}),
        ("{'A': 'eel'}", {"a": "eel"}),
        ('{"why": "it\'s {big}", "a": {"b": 1}}', {"why": "it's {big}", "a": {"b": 1}}),
        ('{"a": } **{"pick_\u200bfish": 1}**', {"pick_fish": 1}),
        ("{} [1] eel", None),
        ("{'a': __import__('os')}", None),
        pytest.param('{"a":' * 200_000, None, id="nested"),
        pytest.param('{"a":' + "[" * 200_000, None, id="deep"),
    ],
)
def test_the_first_json_object_is_read(reply, found):
    assert first_object(reply) == found


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ((" Eel", "ACTIVE", None), FishAction(EEL, "Area")),
        (("sunfish", "active", "2"), FishAction(SUNFISH, "Infight", EEL)),
        (("eel", "normal", 0), FishAction(EEL, "normal", SPRAY)),
        (("sunfish", "active", SUNFISH), "living teammate: 1, 2."),
        (("sunfish", "active", SPRAY), "living teammate: 1, 2."),
        (("spray", "normal", 0), "one of: flame, eel, sunfish."),
        ((1, "normal", 0), "one of: flame, eel, sunfish."),
        (("eel", ["normal"], 0), '"normal" or "active"'),
        *((("eel", "normal", at), "living enemy: 0, 1, 3.") for at in (2, -1, 4, True, None, {})),
    ],
)
def test_an_action_is_legal_or_explained(fields, expected):
    game = game_with((0, 400, 400, 400), (400, 400, 0, 400))
    fields = dict(zip(("pick_fish", "action", "target_position"), fields, strict=True))
    if isinstance(expected, FishAction):
        assert read_action(game, fields) == expected
    else:
        with pytest.raises(BadMove, match=re.escape(expected)):
            read_action(game, fields)


def test_a_dead_fish_cannot_be_guessed_and_a_lone_one_cannot_infight():
    game = game_with((0, 400, 0, 0), (400, 400, 0, 400))
    with pytest.raises(BadMove, match="living enemy"):
        read_guess(game, {"guess_type": "eel", "target_position": EEL})
    with pytest.raises(BadMove, match="needs a living teammate"):
        read_action(game, {"pick_fish": "flame", "action": "active", "target_position": 0})


def run(board, api, keys, **models):
    api.models = models
    entry = api.entry(accept_replies=["agentbench-cards"])  # one player writes noise
    board.configure(models=dict.fromkeys(models, entry), benchmarks={"agentbench-cards": keys})
    board("run")
    return {r["model"]: r for r in board.scores() if r["benchmark"] == "agentbench-cards"}


def test_a_good_player_wins_the_official_schedule_and_an_idle_one_does_not(board, api):
    results = run(board, api, {}, good=plays_cards, idle=lambda call: "I pass.")
    good, idle = results["good"], results["idle"]
    assert good["score"] > 90
    assert (good["metrics"]["completed"], idle["metrics"]["invalid_format"]) == (100, 100)
    assert (idle["score"] < 1, idle["metrics"]["turns"]) == (True, 10)
    for result in (good, idle):
        win, damage = (result["metrics"][name] for name in ("win_rate", "damage"))
        assert result["score"] == pytest.approx(0.7 * win + 0.3 * damage)

    answers = board.answers("-m", "good")
    assert len(answers) == 20
    assert len({answer["reference"] for answer in answers}) > 8
    shown = {turn["content"] for answer in answers for turn in answer["transcript"]}
    for call in api.calls_to("good"):
        messages = call.body["messages"]
        assert call.prompt in shown
        assert json.dumps(messages).count("You are playing Aquawar") == 1
        assert len({"make your guess" in turn["content"] for turn in messages[::2]}) == 1
    assert all(a["transcript"][-1]["content"].startswith("You have ") for a in answers)


def test_bad_players_spoil_only_their_own_games(board, api):
    def learns(call):
        if "living enemy: " in call.prompt or '"action" must be' in call.prompt:
            return plays_cards(call)
        return '{"guess_type": "eel", "target_position": 9, "pick_fish": "eel"}'

    def never_guesses(call):
        return "No idea." if is_guessing(call) else plays_cards(call)

    def overflows(call):
        is_long = len(call.body["messages"]) > 1
        return error(400, code="context_length_exceeded") if is_long else plays_cards(call)

    results = run(
        board,
        api,
        {"split": "dev", "sample": 2},
        learns=learns,
        never_guesses=never_guesses,
        overflows=overflows,
        illegal=lambda call: '{"pick_fish": "{kind}\'; DROP TABLE reply", "action": "normal"}',
        floods=lambda call: '{"a":' * 20_000,
    )
    for model, ending in [
        ("learns", "completed"),
        ("never_guesses", "completed"),
        ("overflows", "context_limit"),
        ("illegal", "invalid_action"),
        ("floods", "invalid_format"),
    ]:
        assert results[model]["metrics"][ending] == 100, model
    assert 5 < results["overflows"]["score"] < 30
    assert "a sample of 2 of 12 questions" in results["floods"]["labels"]
    assert not any("DROP" in call.prompt for call in api.calls)
