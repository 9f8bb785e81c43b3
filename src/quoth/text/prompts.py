"""What a prompt to a coding agent is about, as against "yes", "go on" and "commit this", which fit any conversation.

Hooks use this, so it loads neither the stemmer nor tantivy.
"""

import re

from quoth.text.stopwords import ENGLISH, OTHER_SCRIPTS, SMALL_TALK

# Assent, thanks and steering.
_STEERING = """
    absolutely afternoon agree agreed ah ahead alright amazing anyway approve approved assist basically below brilliant
    btw carry cheers confirm confirmed continue correct currently evening exactly excellent fair fantastic fwiw go hi
    hm hmm indeed instead lgtm masked nah no nope oh ok oops option options pls plz previous proceed ready redo
    remaining rest resume retry sense sg sgtm skip sound step steps stop suggested suggestion suggestions thx ty undo
    wait welcome whatever wonderful yea yup above attached image left pasted quick quickly
    correctly detail details especially fyi happened huh seeing twice
    ja nein bitte danke weiter weitermachen mach machen mache genau gut sehr passt jetzt das die der den und es so
    hallo nochmal vielen dank sieht aus alles klar gerne mal
    sí si vale gracias muchas continúa continua continuar sigue adelante hazlo haz por favor perfecto bien muy hola
    eso esto el la los las lo de que un una ahora
    oui non merci beaucoup vas allez accord parfait très bonjour salut fais le les ça est bon plaît te il vous et
    sim não obrigado obrigada pode faça isso olá ótimo grazie va bene vai avanti procedi ciao perfetto
    да нет спасибо продолжай продолжи продолжить давай дальше хорошо отлично ок привет пожалуйста сделай это делай
"""
# The chores of any repository. They say what kind of work it is, and not what the work is on.
_CHORES = """
    address amend analyse analyze apply branch branches broke broken bug bugs build change changed changes check checks
    ci code codebase comment comments commit commits committed conflict conflicts create debug description diff draft
    error errors execute explain fail failed failing fails failure failures feedback file files finish fix fixed fixes
    fixing following format git github gitlab happening implement implementation initial investigate issue issues latest
    lint linter linting local main master merge merged message mr open opened origin parent pass passing plan pr problem
    problems project prs pull push pushed read rebase remote repo repository request rerun resolve respond revert review
    reviewed reviewing reviews run running save ship squash stage staged stash status summarize summary task tasks test
    testing tests thoughts together understand unit update updated updates verify working write wrong
    added adding created creating implemented ran
    committen committe pushen änderungen cambios commite коммит закоммить запушь изменения
"""
CHORES = frozenset(_CHORES.split())
_EMPTY = ENGLISH | SMALL_TALK | OTHER_SCRIPTS | frozenset(_STEERING.split())
# Chinese, Japanese and Korean, where a word's ends are not marked.
_DENSE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_DENSE_STEERING = (
    "好的|是的|可以|继续|繼續|谢谢|謝謝|你好|没问题|提交|推送|代码|一下|这个|这些|修改|[请請好吧的了]|はい|いいえ|続けて|進めて"
    "|ありがとう|ございます|お願い|おねがい|します|してください|ください|して|コミット|プッシュ|これ|それ|[をで]|こんにちは"
    "|네|계속|진행|감사합니다|고마워|좋아요?|커밋|해\\s?줘|해\\s?주세요"
)
# A path, an address or a name such as `ENT-12` is one word.
_WORD = re.compile(r"\w+(?:[-./:@]+\w+)*")
_SHORTEST = 3
# So much of a prompt's start says what it is about. The rest is mostly pasted.
READ_LENGTH = 1000
_ASKS_HOW = re.compile(r"(?i)\W*+how (?:to|(?:do|can|should) (?:i|we|you))\b")
_SMALL_TALK_CHARACTERS = 24


def content_words(text: str) -> set[str]:
    """The words of a prompt, in lower case, that are neither grammar, courtesy nor assent."""
    text = text.lower()
    if not text.isascii():
        text = re.sub(f"[{_DENSE}]{{1,2}}", r" \g<0> ", re.sub(_DENSE_STEERING, " ", text))
    return {word for word in _WORD.findall(text) if word not in _EMPTY and _is_long_enough(word)}


def is_small_talk(text: str) -> bool:
    """Whether a text is only a few words of courtesy or assent, such as "ok, thanks"."""
    return len(text) <= _SMALL_TALK_CHARACTERS and not content_words(text) and not any(map(str.isdigit, text))


def topic_words(text: str) -> set[str]:
    """The content words that name a subject. "Commit this and open a PR" has none."""
    return {word for word in content_words(text) if not CHORES.issuperset(word.split("/"))}


def is_steering(prompt: str) -> bool:
    """Whether a prompt only moves the work along. "How do I run the tests" does not, though it has no topic."""
    prompt = prompt[:READ_LENGTH]
    topics = len(topic_words(prompt))
    return not (topics > 1 or (topics and len(content_words(prompt)) > 2) or _ASKS_HOW.match(prompt))


def stems(words: set[str]) -> set[str]:
    """Near enough to match "refund" with "refunds". Hooks do not load the stemmer."""
    return {re.sub(r"(?:ing|ed|e?s|e)$", "", word) for word in words}


def _is_long_enough(word: str) -> bool:
    """The 2 of "option 2" only points at something."""
    return len(word) >= _SHORTEST or (len(word) > 1 and word.isalpha())
