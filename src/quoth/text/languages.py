"""The language of a text, its stop words in that language, and the classes of words that search ranks by."""

from collections.abc import Callable, Sequence
from functools import cache

import tantivy

from quoth.text.stopwords import ENGLISH, OTHER_SCRIPTS
from quoth.text.terms import fold, main_terms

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
# What a question about past work asks for, and the words by which a passage gives it.
ASKS_WHY = _terms("why reason cause rationale warum wieso pourquoi porqué perché почему")
GIVES_REASON = _terms("because since reason cause due why means otherwise therefore weil car porque perché потому")
ASKS_FIX = _terms("cause bug wrong fail failure error fix broke crash fehler erreur fallo ошибка")
TELLS_FIX = _terms("bug issue problem root found fix cause ursache causa причина")
ASKS_HOW = _terms("how command wie comment cómo как")
ASKS_WHERE = _terms("where which wo welche où dónde где")
ASKS_LATEST = _terms("now current currently today latest still nowadays jetzt aktuell maintenant ahora сейчас")
ASKS_WISH = _terms("should allowed want prefer rule guidance told convention correction ask say soll devrait debe")
DEMANDS = _terms("should must always never want prefer don soll immer nie toujours jamais siempre nunca")
ANNOUNCES = _terms("let ll")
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
    """Whether a word carries no topic. Without a language, Latin letters are read as English."""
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
