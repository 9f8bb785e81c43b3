"""Stop words, a few other classes of words, and the language of a question."""

from collections.abc import Callable, Sequence
from functools import cache

import tantivy

from quoth.text.terms import fold, main_terms

# Words that carry no topic. They are indexed, for phrases, but a question is not searched by them.

ENGLISH = frozenset(
    """
    a about after again all also am an and any are aren as at be because been before being both but by can could
    couldn d did didn do does doesn doing don during each for from had hadn has hasn have haven having he her here
    hers herself him himself his how i if in into is isn it its itself just ll m many me might mine more most much
    must my myself of on or other our ours ourselves over re s shall she should shouldn so some such t than that the
    their theirs them themselves then there these they this those through to too until us ve very was wasn we were
    weren what when where whether which while who whom whose why will with would wouldn you your yours yourself
    """.split()  # noqa: SIM905
)

# Scripts that no other listed language shares, so these apply to every question.
OTHER_SCRIPTS = frozenset(
    """
    في من على الى عن مع ما ماذا متى اين كيف لماذا هل كم هو هي هم انا نحن انت هذا هذه ذلك التي الذي كان كانت ان او و لا
    של את על עם אל מה מי מתי איפה איך למה כמה האם הוא היא הם אני אנחנו אתה זה זאת היה היתה יש לא או גם כי אם
    什么 怎么 为什 哪里 哪个 哪些 多少 如何 是否 时候 是什 了什 的是 吗 呢 的 了 是 在 和 与 我 你 他 她 谁 哪 什 么
    です ます した まし すか たか いつ どこ なに なぜ だれ どの どう は が を に の で と も か た し す ま
    언제 어디 무엇 누구 누가 어떻 떻게 니까 나요 습니 니다 은 는 이 가 을 를 에 의 요 다
    """.split()  # noqa: SIM905
)


# What little search knows of single languages: which one a question is in, and a few classes of words.

# Languages in Latin letters, each with two common words that give it away in a space.
MARKERS = {
    "german": "und nicht",
    "spanish": "que pero",
    "french": "les pas",
    "portuguese": "que não",
    "italian": "che non",
    "dutch": "het niet",
    "swedish": "och inte",
    "danish": "og ikke",
    "finnish": "että mutta",
    "hungarian": "hogy nem",
}
COMPOUNDING = frozenset({"german", "dutch", "swedish", "danish", "finnish", "hungarian"})

_QUESTION_WORDS = "wann warum wer wen wem wieso cuando donde cual quien cuanto cuantos quand quoi combien onde почему"


def _terms(words: str) -> frozenset[str]:
    return frozenset(main_terms(words))


SPEAKER = _terms("i me my mine we our ich mein meine wir yo mi je mon nous eu meu я мой мы меня אני انا 我 私 僕 나 내")
LISTENER = _terms("you your du dein tu vous você ты вы אתה انت 你 您 너")
TIME_WORDS = _terms(
    """
    yesterday today tonight tomorrow ago last next recently week weekend month year monday tuesday wednesday thursday
    friday saturday sunday january february march april june july august september october november december
    gestern heute morgen woche ayer hoy mañana semana hier demain semaine вчера сегодня завтра неделя 昨 今 周 月
    """
)
ASKS_WHEN = _terms("when date ago long wann cuándo quand quando когда متى מתי")
ASKS_AMOUNT = _terms("many much total often viel viele cuánto cuántos combien quanto quantos сколько كم כמה 几 몇")
# Words of a question that asks what went on, and names no topic.
VAGUE = _terms(
    """
    busy keep happen going go talk discuss chat say work do done up out anything everything thing something tell show
    summary summarize summarise recap conversation session message occupy spend time get new list give please remind
    gemacht passiert beschäftigt gesprochen besprochen geredet gearbeitet los worüber woran womit
    hice hicimos pasó hablamos hablé ocupado ocupada mantuvo trabajé fait passé parlé occupé fiz aconteceu falamos
    делал делали занимался произошло было случилось говорили обсуждали 做 干 忙 聊 发 生 事 情 些 都 们 何 했 뭐 일
    """
)
_OTHER_STOPS = frozenset(map(fold, [*OTHER_SCRIPTS, *_QUESTION_WORDS.split()]))


def language_of(words: Sequence[str]) -> str | None:
    """The Latin-script language whose stop words these are most; None when there are none, as in a list of keywords."""
    lowered = [word.lower() for word in words]
    counts = {"english": sum(word in ENGLISH for word in lowered)}
    if 3 * counts["english"] > len(lowered) + 3:
        return "english"
    counts |= {language: sum(map(_stop_test(language), lowered)) for language in MARKERS}
    language = max(counts, key=counts.__getitem__)
    # One word proves little: "die", "war" and "son" are topics in English.
    return language if counts[language] >= (1 if language == "english" else 2) else None


def is_stop_word(word: str, language: str | None) -> bool:
    lowered = word.lower()
    if fold(word) in _OTHER_STOPS:
        return True
    if "\u0400" <= lowered[0] <= "\u04ff":
        return _stop_test("russian")(lowered)
    return _stop_test(language)(lowered) if language in MARKERS else lowered in ENGLISH


@cache
def _stop_test(language: str) -> Callable[[str], bool]:
    analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.stopword(language)).build()
    return lambda word: not analyzer.analyze(word)
