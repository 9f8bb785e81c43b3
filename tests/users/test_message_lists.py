import itertools

import pytest
from anthropic.types import Message as AnthropicMessage
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from support.erasure import forget

from quoth import InvalidInput
from quoth.core.turns import Turn


def talk(*texts):
    """Texts in lower case are the user's."""
    return [{"role": "user" if text[0].islower() else "assistant", "content": text} for text in texts]


def stored(user, thread="t"):
    return [each.text for each in user.history(thread)]


CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Köln"}'}}
USE = {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Köln"}}
USAGE = {"input_tokens": 1, "output_tokens": 1}
SHAPES = {
    "chat completions": [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": [{"type": "text", "text": " Rain?\n"}, {"type": "image_url", "image_url": {}}]},
        ChatCompletionMessage(role="assistant", content="Looking.", tool_calls=[CALL]),
        {"role": "tool", "tool_call_id": "c1", "content": "12 °C"},
        {"role": "assistant", "content": "Dry."},
    ],
    "responses": [
        {"role": "developer", "content": "Be kind."},
        {"role": "user", "content": [{"type": "input_text", "text": " Rain?\n"}, {"type": "input_image"}]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {
            "type": "message",
            "id": "__fake_id__",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Looking."}],
        },
        {"type": "function_call", "id": "fc_1", "call_id": "c1", **CALL["function"]},
        {"type": "function_call_output", "call_id": "c1", "output": "12 °C"},
        {
            "type": "message",
            "id": "__fake_id__",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Dry."}],
        },
    ],
    "anthropic": [
        {"role": "user", "content": [{"type": "image", "source": {}}, {"type": "text", "text": " Rain?\n"}]},
        AnthropicMessage(
            id="msg_1",
            type="message",
            role="assistant",
            model="any",
            usage=USAGE,
            content=[
                {"type": "thinking", "thinking": "Hm.", "signature": ""},
                {"type": "text", "text": "Looking."},
                USE,
            ],
        ),
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "12 °C"}]}],
        },
        {"role": "assistant", "content": "Dry."},
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_records_once(ana, shape):
    first, again = (ana.record_messages("t", SHAPES[shape], title="Weather") for _ in range(2))
    assert (first.added, first.warnings, again.added, again.known, again.refs) == (6, (), 0, 6, first.refs)
    assert [(each.role, each.kind, each.text, each.meta) for each in ana.history("t")] == [
        ("user", "message", " Rain?\n", {}),
        ("user", "attachment", "image", {"type": "image"}),
        ("assistant", "message", "Looking.", {}),
        ("assistant", "tool", 'weather: {"city": "Köln"}', {"tool": "weather", "call_id": "c1"}),
        ("assistant", "tool", "12 °C", {"tool": "weather", "output": True, "call_id": "c1"}),
        ("assistant", "message", "Dry.", {}),
    ]
    assert ana.threads()[0].title == "Weather"


def test_a_whole_history_or_a_window_on_it_is_stored_once_however_it_repeats_itself(ana):
    numbers = itertools.count()

    @settings(max_examples=40)
    @given(st.lists(st.sampled_from(["yes", "go on", "Done.", "Fine."]), min_size=1, max_size=12), st.data())
    def check(texts, data):
        thread, ends = next(numbers), data.draw(st.lists(st.integers(1, len(texts)), max_size=8))
        for end in [*sorted(ends), len(texts)]:
            ana.record_messages(thread, talk(*texts[:end]))
        assert stored(ana, thread) == texts

    check()
    texts = [f"{role} {number}" for number in range(12) for role in ("question", "Answer")]
    for end in range(1, len(texts) + 1):
        ana.record_messages("t", talk(*texts[max(end - 4, 0) : end]))
    assert stored(ana) == texts


def test_only_new_messages_may_repeat_earlier_words(ana):
    long = "Of course. Tell me if there is anything else that I can do."
    turns = [
        ("yes", "Done."),
        ("book it", long),
        ("yes", "Done."),
        ("cancel it", long),
        ("a", long, "b", long),
        ("yes",),
    ]
    for turn in turns:
        assert [ana.record_messages("t", talk(*turn)).added for _ in range(2)] == [len(turn), 0]
    assert ana.record_messages("t", talk(*turns[1])).added == 0, "a late second delivery"
    assert stored(ana) == [text for turn in turns for text in turn]


def test_a_list_goes_on_from_single_turns_and_from_a_regenerated_reply(ana):
    ana.record("t", "plan a trip", answer="Where to?")
    ana.record("t", "to the sea")
    ana.record_messages("t", talk("plan a trip", "Where to?", "to the sea", "Try Sylt."))
    ana.record_messages("t", talk("plan a trip", "Where to?", "to the sea", "Try Rügen."))
    for _ in range(2):
        ana.record_messages("t", talk("a summary", "Where to?", "to the sea", "Try Rügen.", "good"))
    assert stored(ana) == ["plan a trip", "a summary", "Where to?", "to the sea", "Try Sylt.", "Try Rügen.", "good"]


def test_ids_tell_equal_messages_apart_and_make_an_edit(ana):
    for id, text in ((1, "yes"), (2, "yes"), (1, "yes"), (2, "no")):
        ana.record_messages("t", [{"role": "user", "content": text, "id": id}])
    ana.record_messages("t", [{"role": "assistant", "content": "Fine.", "id": 2, "tool_calls": [CALL]}])
    assert [(each.text, each.edited) for each in ana.history("t")][:3] == [
        ("yes", False),
        ("no", True),
        ("Fine.", False),
    ]
    reply = [{"role": "assistant", "content": "Looking.", "id": "r", "tool_calls": [CALL]}]
    ana.record_messages("u", reply)
    assert (ana.retract("u", "r"), ana.record_messages("u", reply).added) == (2, 0)


@pytest.mark.parametrize("length", [2, 6])
@pytest.mark.parametrize("place", [0, 1, -1])
def test_what_was_forgotten_does_not_come_back_with_the_history(memory, ana, place, length):
    texts = ["hi", "Hello.", "plan a trip", "Where to?", "to the sea", "Try Sylt."][:length]
    refs = ana.record_messages("t", talk(*texts)).refs
    forget(memory, ana.space, messages=[refs[place]])
    for _ in range(2):
        recorded = ana.record_messages("t", talk(*texts, "and then", "Home."))
        assert "1 of the messages were erased" in recorded.warnings[0]
    assert stored(ana) == [*(text for text in texts if text != texts[place]), "and then", "Home."]


def test_what_quoth_gave_the_model_is_not_stored_again(ana):
    ana.record("old", "My locker is number 4471.")
    context, found = ana.context("t"), ana.recall("locker")
    assert "4471" in context and "4471" in found
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in ("memory_search", "own_name")]
    messages = [
        {"role": "system", "content": context},
        {"role": "user", "content": f"Which locker?\n{context}"},
        {"role": "assistant", "tool_calls": calls},
        *({"role": "tool", "tool_call_id": call["id"], "content": found} for call in calls),
    ]
    ana.record_messages("t", messages)
    assert stored(ana) == ["Which locker?", "own_name: {}"]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"role": "robot", "content": "x"}, "Message 2 has the role 'robot'"),
        ({"content": "x"}, "Message 2 has the role None"),
        ({"role": ["user"], "content": "x"}, "Message 2 has the role"),
        ({"role": "user", "content": 5}, "content of message 2"),
        ("text", "Message 2 is not an object"),
        ({"role": "user", "content": object()}, "Message 2 is not an object"),
        ({"role": "user", "content": "x" * 10_000_001}, "the limit is"),
    ],
    ids=range(7),
)
def test_a_bad_message_is_named_and_nothing_is_stored(ana, bad, words):
    with pytest.raises(InvalidInput, match=words):
        ana.record_messages("t", [*talk("hello"), bad])
    assert not ana.threads()


def test_wrong_calls_and_unknown_parts_are_told(ana):
    with pytest.raises(InvalidInput, match="record_messages"):
        ana.record("t", talk("hello"))
    with pytest.raises(InvalidInput, match="Give a list"):
        ana.record_messages("t", talk("hello")[0])
    recorded = ana.record_messages("t", [{"role": "user", "content": ["hello", {"type": "hologram"}]}])
    assert recorded.added == 1 and "'hologram'" in recorded.warnings[0]


HISTORY = ["my pin is 4471, do not tell", "I will not tell.", "my town is Ulm an der Donau", "A fine town, that.", "ok"]


@pytest.mark.parametrize("is_list", [True, False])
@pytest.mark.parametrize("start", [0, 2])
@pytest.mark.parametrize("since", [[], ["hello again", "Welcome."]])
def test_an_erased_thread_does_not_come_back_with_any_part_of_its_history(ana, is_list, start, since):
    for message in talk(*HISTORY):
        ana.record_messages("t", [message]) if is_list else ana.record("t", message["content"], role=message["role"])
    ana.erase_thread("t")
    ana.record_messages("t", talk(*since))
    for _ in range(2):
        ana.record_messages("t", talk(*HISTORY[start:], *since, "Anything else?"))
    assert stored(ana) == [*since, "Anything else?"]
    assert ana.record_messages("t", talk("thanks", "Good.", "ok")).added == 3


@pytest.mark.parametrize(("texts", "erased"), [(HISTORY, 1), (["pin 4471", "Noted."], 2)])
def test_single_turns_that_were_forgotten_do_not_come_back_in_a_list(memory, ana, texts, erased):
    refs = [ana.record("t", each["content"], role=each["role"]).ref for each in talk(*texts)]
    forget(memory, ana.space, messages=refs[:erased])
    ana.record_messages("t", talk(*texts, "Anything else?"))
    assert stored(ana) == [*texts[erased:], "Anything else?"]


def test_parallel_calls_that_come_one_by_one_under_one_id_are_all_kept(ana):
    for city in ("Rome", "Oslo", "Oslo", "Bern"):
        use = USE | {"id": city, "input": {"city": city}}
        ana.record_messages("t", [{"id": "msg_1", "role": "assistant", "content": [use]}])
    assert stored(ana) == [f'weather: {{"city": "{city}"}}' for city in ("Rome", "Oslo", "Bern")]


def test_an_edit_of_the_second_prompt_does_not_double_a_short_opening(ana):
    ana.record_messages("t", talk("hi", "Hello.", "tea", "Green?"))
    ana.record_messages("t", talk("hi", "Hello.", "coffee", "Black?"))
    assert stored(ana) == ["hi", "Hello.", "tea", "Green?", "coffee", "Black?"]


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ([{"type": "file", "path": "a.txt"}], '[{"type": "file", "path": "a.txt"}]'),
        ({"type": "text", "value": "ZX81"}, '{"type": "text", "value": "ZX81"}'),
        ([{"type": "image", "source": {"data": "AAAA"}}, {"type": "text", "text": "A map"}], "A map"),
        (r'{"price":1.10,"city":"K\u00f6ln \"Ost\""}', r'{"price":1.10,"city":"Köln \"Ost\""}'),
    ],
)
def test_a_tools_own_data_is_kept_as_it_was_written(ana, output, text):
    ana.record_messages("t", [{"role": "tool", "tool_call_id": "c1", "content": output}])
    assert stored(ana) == [text]


def test_words_outside_the_content_are_kept_or_told_of(ana):
    ana.record_messages("t", [{"role": "assistant", "content": None, "audio": {"transcript": "At nine."}}])
    assert stored(ana) == ["At nine."]
    assert "'toolResult'" in ana.record_messages("t", [{"role": "user", "content": [{"toolResult": {}}]}]).warnings[0]
    with pytest.raises(InvalidInput, match="`parts`"):
        ana.record_messages("t", [{"role": "user", "parts": [{"type": "text", "text": "Hello"}]}])


def test_a_prompt_that_is_said_again_gets_its_answer_though_that_is_the_same(ana):
    exchange = ["please run the nightly report for all regions", "It is running."]
    for _ in range(3):
        ana.record_messages("t", talk(exchange[0]))
        ana.record_messages("t", talk(*exchange))
    assert stored(ana) == exchange * 3


def test_an_exchange_that_differs_from_every_earlier_one_is_stored_whole(ana):
    numbers = itertools.count()
    prompts = st.sampled_from(["yes", "please run the nightly report for all regions"])
    replies = st.lists(st.sampled_from(["Let me check.", "It is running.", "No rows."]), max_size=2)
    exchanges = st.tuples(prompts, replies.map(tuple), st.sampled_from(["Done.", "It failed."]))

    @settings(max_examples=40)
    @given(st.lists(exchanges, min_size=2, max_size=5, unique=True))
    def check(said):
        thread = next(numbers)
        for prompt, steps, end in said:
            answers = [{"role": "assistant", "content": text} for text in (*steps, end)]
            for _ in range(2):
                ana.record_messages(thread, [*talk(prompt), *answers])
        assert stored(ana, thread) == [text for prompt, steps, end in said for text in (prompt, *steps, end)]

    check()


@pytest.mark.parametrize(("call_id", "output", "added"), [("c2", "12 °C", 5), ("c1", "3 °C", 5), ("c1", "12 °C", 1)])
def test_a_prompt_is_new_with_a_new_call_or_output_but_not_with_only_a_new_reply(ana, call_id, output, added):
    def exchange(call_id, output, reply):
        return [
            {"role": "user", "content": "What is the weather like in Cologne today?"},
            {"role": "assistant", "content": "Looking.", "tool_calls": [CALL | {"id": call_id}]},
            {"role": "tool", "tool_call_id": call_id, "content": output},
            {"role": "assistant", "content": reply},
        ]

    ana.record_messages("t", exchange("c1", "12 °C", "Dry."))
    assert ana.record_messages("t", exchange(call_id, output, "No rain.")).added == added


def test_an_adapter_appends_even_the_words_with_which_the_thread_ends(ana):
    ana.record_messages("t", talk("next", "Done."))
    for _ in range(2):
        assert ana.append("t", [Turn("next", "user"), Turn("Done.", "assistant")]).added == 2
    assert stored(ana) == ["next", "Done."] * 3


def with_ids(messages, roles):
    return [each | {"id": f"m{at}"} if each["role"] in roles else each for at, each in enumerate(messages)]


def test_no_order_of_erasures_and_no_change_of_ids_brings_a_turn_back(memory, ana):
    numbers, roles = itertools.count(), st.sampled_from([(), ("assistant",), ("user", "assistant")])
    texts = ["pin 4471", "Noted.", "a pet", "Rex?", "town", "Ulm, then."]

    @settings(max_examples=25)
    @given(roles, roles, st.booleans(), st.lists(st.sampled_from(range(6)), min_size=1, max_size=4, unique=True))
    def check(first, later, is_list, erased):
        thread, messages = next(numbers), with_ids(talk(*texts), first)
        if is_list:
            refs = ana.record_messages(thread, messages).refs
        else:
            refs = [ana.record(thread, each["content"], role=each["role"], id=each.get("id")).ref for each in messages]
        for at in erased:
            forget(memory, ana.space, messages=[refs[at]])
        for _ in range(2):
            ana.record_messages(thread, with_ids(talk(*texts, "more", "Fine."), later))
        assert stored(ana, thread) == [*(text for at, text in enumerate(texts) if at not in erased), "more", "Fine."]

    check()


def test_a_turn_stays_erased_in_the_list_of_an_app_that_dropped_an_earlier_one(memory, ana):
    forget(memory, ana.space, messages=ana.record_messages("t", talk("hi", "Hello.", "pin 1")).refs[2:])
    forget(memory, ana.space, messages=ana.record_messages("t", talk("hi", "Hello.", "pin 22")).refs[2:])
    ana.record_messages("t", talk("hi", "Hello.", "pin 22", "more"))
    assert stored(ana) == ["hi", "Hello.", "more"]


def test_a_retracted_turn_stays_out_of_a_list_without_ids_but_not_under_a_new_id(ana):
    ana.record("t", "pin 4471", id="1", answer="Noted.")
    ana.retract("t", "1")
    ana.record_messages("t", talk("pin 4471", "Noted."))
    assert stored(ana) == []
    assert ana.record_messages("t", with_ids(talk("pin 4471", "Noted."), ("user", "assistant"))).added == 2


@pytest.mark.parametrize("reply", ["Hello.", "Hello! What can I do for you on this fine day?"])
def test_an_erased_thread_can_open_with_the_same_words_again(ana, reply):
    for more in ("tea", "coffee", "lemonade"):
        ana.record_messages("t", talk("hi"))
        ana.record_messages("t", talk("hi", reply))
        ana.record_messages("t", talk("hi", reply, more))
        assert stored(ana) == ["hi", reply, more]
        ana.erase_thread("t")


def test_a_history_without_its_calls_does_not_double_a_short_opening(ana):
    work = [{"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "tool_call_id": "c1", "content": "12 °C"}]
    ana.record_messages("t", [*talk("rain?"), *work, *talk("Dry.")])
    assert ana.record_messages("t", talk("rain?", "Dry.", "and Ulm?")).added == 1


def test_a_window_over_an_erased_turn_finds_its_place_though_its_words_recur(memory, ana):
    refs = ana.record_messages("t", talk("continue", "One.", "yes", "Pin 4471", "continue")).refs
    forget(memory, ana.space, messages=[refs[3]])
    ana.record_messages("t", talk("yes", "Pin 4471", "continue", "Two."))
    assert stored(ana) == ["continue", "One.", "yes", "continue", "Two."]


def test_a_window_that_moves_over_erased_turns_and_repeated_prompts_stores_the_rest_once(memory, ana):
    numbers = itertools.count()

    @settings(max_examples=20)
    @given(st.integers(3, 6), st.lists(st.booleans(), min_size=3, max_size=6))
    def check(size, erases):
        thread, history, kept = next(numbers), [], []
        for turn, is_erased in enumerate(erases):
            history += ["continue", "Step " + "I" * (turn + 1)]
            refs = ana.record_messages(thread, talk(*history[-size:])).refs
            kept += history[-2:-1] if is_erased else history[-2:]
            if is_erased:
                forget(memory, ana.space, messages=refs[-1:])
        assert stored(ana, thread) == kept

    check()


def test_an_erased_prompt_stays_out_of_a_history_that_goes_on_from_its_regenerated_reply(ana):
    ana.record_messages("t", talk("pin 4471", "Noted."))
    ana.erase_thread("t")
    history = talk("pin 4471", "Kept.", "bye", "Bye.")
    for end in (2, 3, 4):
        ana.record_messages("t", history[:end])
    assert stored(ana) == ["Kept.", "bye", "Bye."]


def test_a_reply_that_is_cut_around_its_citations_is_one_sentence_again(ana):
    texts = [{"text": "Your lease "}, {"text": "ends in May", "citations": [{"type": "char_location"}]}, {"text": "."}]
    parts = [{"type": "text", "text": "Looking."}, USE, *({"type": "text"} | each for each in texts)]
    ana.record_messages("t1", [{"role": "assistant", "content": parts}])
    assert ana.history("t1")[0].text == "Looking.\n\nYour lease ends in May."
