"""The words that name each kind of secret, for statements and questions alike.

A text that holds none of a kind's cues cannot match its pattern. Cues in lower case count in any case.
"""

from collections.abc import Iterable
from operator import add

_LONGEST_WORD = 200
_REMEMBERED_WORDS = 1 << 15

PASSWORD_CUES = (
    *("passw", "passph", "passcode", "_pass", "dbpass", "sshpass", "de passe", "pw"),
    *("kennwort", "contrase", "senha", "wachtwoord", "hasło", "şifre", "lösenord", "mdp"),
    *("пароль", "密码", "密碼", "パスワード", "비밀번호"),
)
PASSWORD = (
    r"(?i:pass(?:word|wd|phrase|code|wort)|(?<![a-z])(?:pwd?|senha|mdp)|(?:(?<=[a-z]_)|(?<=db)|(?<=ssh))pass|kennwort"
    r"|contraseña|mot de passe|wachtwoord|hasło|şifre(?:si|m)?|lösenord|пароль|密[码碼]|パスワード|비밀번호)"
)
# "Pin to 2024" is the verb.
PIN = r"(?i:(?<![a-z])(?<!gpio.)(?<!\bwe )pin(?![a-z]| to \d)|(?:(?<=my )|(?<=the )|(?<=our ))pin\b|pincode)"

_LOCKED = (
    r"(?:door|gate|alarm|garage|safe|(?:pad)?lock|(?:lock|key) ?box|key ?safe|keypad|locker|building|entrance|entry"
    r"|buzzer|intercom|voicemail)"
)
CODE_CUES = ("code", "combo", "combination", "otp", "2fa", "mfa", "puk", "TAN", "código", "код", "验证码", "geheimzahl")
CODE = (
    r"(?i:(?<![a-z])(?:(?:t?otp|2fa|mfa|puk|(?-i:TAN))(?![a-z])|geheimzahl"
    r"|(?:verification|security|log-?in|sign-?in|auth(?:entication|enticator|ori[sz]ation)?|confirmation|sms|access"
    rf"|one[ -]time|two[ -]factor|unlock|reset|activation|pairing|{_LOCKED})[ _-]?(?:(?:pass)?code|combo|combination)"
    rf"|(?:code|combo|combination) (?:for|to|on|of|at) (?:[\w']{{1,15}} ){{0,3}}?{_LOCKED}"
    r"|(?:tür|tor|zugangs|bestätigungs|sicherheits|einmal|verifizierungs|digi)-?code"
    r"|code (?:de (?:vérification|sécurité|la porte)|d'accès)|código de (?:verificación|verificação|seguridad|acceso))"
    r"|код (?:подтверждения|домофона)|验证码)"
)
# "The code" with nothing to say which. Those that programs and the post use are no secret.
ANY_CODE = (
    r"(?i:\b(?:your|my|our|the|new|der|dein|ihr|le|votre) (?!(?:exit|error|status|return|response|http|zip|postal|post"
    r"|area|country|dialling|source|product|colou?r|key|char|event|close|result|fault|tax|bank|sort|promo|discount) )"
    r"(?:[\w-]{1,20} )?(?:code|combination))"
)
CODE_USE = (
    r"(?i:to (?:verify|confirm|log ?in|sign in|unlock|disarm|get in\b|reset your)"
    rf"|(?:at|on|for|into|to open) the (?:\w{{1,15}} )?{_LOCKED}\b)"
)
BACKUP_CODES = r"(?i:(?:backup|recovery|scratch|emergency)[ _-](?:codes?|keys?))"
# In groups or not, with a keypad's letters and signs. Not the start of a version, a time or a longer word.
DIGITS = (
    r"(?<![\w.])([#*]?(?:[A-Z]{1,5}-?)?\d[\dA-Z]{0,11}+(?:(?:-|(?: (?=\d)))[\dA-Z]{1,8}+){0,5}[#*]?)"
    r"(?![A-Za-z\d_%]|[.,:/]\d|-\w| (?:lines|char|bytes|times|years|ms\b))"
)

_IDENTITY_ACRONYMS = "ssn nino itin dni nif cpf pesel bsn tckn nric curp tfn aadhaar aadhar personnummer hetu"
IDENTITY_CUES = (
    *_IDENTITY_ACRONYMS.split(),
    *(
        "social",
        "passport",
        "national",
        "driv",
        " number",
        "id card",
        "identity",
        "tax id",
        "tax_",
        "tax file",
        "steuer",
        "ausweis",
        "reisepass",
    ),
    *("fiscale", "kimlik", "sécu", "pasaporte", "паспорт", "身份证", "SIN", "NIE", "EIN", "TIN", "NHS"),
)
IDENTITY = (
    rf"(?i:(?<![a-z])(?:{_IDENTITY_ACRONYMS.replace(' ', '|')}|(?-i:SIN|NIE|EIN|TIN|NHS)"
    r"|social(?:[ _](?:security|insurance)|(?=(?: is|:) \d{3}(?:-| \d\d[- ])))"
    r"|passport|national[ _](?:insurance|id|identity)|driv(?:er['’]?s?|ing)[ _]licen[cs]e|(?:id|identity) card"
    r"|tax[ _](?:id|file)|(?:ni|id|identity|identification|tax|medicare|insurance|bank account|account|routing|card)"
    r"(?= number)|steuer-?(?:id|nummer|identifikationsnummer)|(?:personal)?ausweis(?:nummer)?|reisepass(?:nummer)?"
    r"|codice fiscale|kimlik|sécurité sociale|pasaporte)(?![a-z])|паспорт|身份证号?码?)"
)
IDENTITY_NUMBER = (
    r"((?:[A-Z]{1,6}[ -]?)?\d[\dA-Z]{0,19}+(?:[./-][\dA-Z]{1,12}+| \d{1,8}+){0,6}(?: [A-D](?! [a-z]{2}))?)"
    r"(?![A-Za-z\d_])"
)

SEED_CUES = ("seed", "mnemonic", "phrase", " words")
SEED = r"(?i:(?:seed|recovery|backup|wallet|secret|mnemonic)[ _](?:phrase|words)|\bseed\b|mnemonic)"


class CueFinder:
    """Finds which of many cues a text holds. Words repeat, so each is searched once, and not the text for each cue."""

    def __init__(self, cues: Iterable[str]) -> None:
        self._cues = frozenset(cues)
        self._by_word: dict[str, tuple[str, ...]] = {}
        # Each cue with its longest run without a space, in lower case, by the first two characters of that.
        self._by_opening: dict[str, list[tuple[str, str]]] = {}
        self._short: list[str] = []
        for cue in self._cues:
            if len(core := max(cue.lower().split(), key=len, default="")) < 2:
                self._short.append(cue)
            else:
                self._by_opening.setdefault(core[:2], []).append((core, cue))

    def cues_in(self, text: str) -> frozenset[str]:
        lower, known = text.lower(), self._by_word
        likely = set(self._short)
        for word in set(lower.split()):
            if (cues := known.get(word)) is None:
                cues = self._possible_in(word)
            if cues:
                likely.update(cues)
        return frozenset(filter(f"{lower}\n{text}".__contains__, likely))

    def _possible_in(self, word: str) -> tuple[str, ...]:
        if len(word) > _LONGEST_WORD:
            return tuple(self._cues)
        openings = self._by_opening.keys() & map(add, word, word[1:])
        cues = tuple([cue for opening in openings for core, cue in self._by_opening[opening] if core in word])
        if len(self._by_word) >= _REMEMBERED_WORDS:
            self._by_word.clear()
        self._by_word[word] = cues
        return cues
