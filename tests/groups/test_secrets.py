import re
import string
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth.text.secrets import Masker, find_secret, mask, questions

CASES = tomllib.loads(Path(__file__).with_name("secrets.toml").read_text("utf-8"))
BODY = "Zq9xK2mW7pLc4RtY8vBn3HdF6sJa1GeU5oXi"
BEGIN, END = (f"-----{word} RSA PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))
PREFIXES = [
    ("sk", "-"),
    ("sk", "-ant-api03-"),
    ("sk", "_live_"),
    ("gh", "p_"),
    ("github", "_pat_"),
    ("xo", "xb-"),
    ("AI", "za"),
    ("h", "f_"),
    ("gl", "pat-"),
    ("123456789", ":AA"),
]
PASSWORD_PLACES = [
    "my password is {}",
    "My password is {}, keep it safe",
    "the wifi password is: {}.",
    "password={}",
    "pwd: {}",
    "the password for the router is {} I think",
    "I changed my password to {} today",
    'DB_PASSWORD="{}"',
    "DB_PASS={}",
    '{{"password": "{}"}}',
    '{{\\"password\\": \\"{}\\"}}',
    "password: {}\nuser: ana",
    "connect(user, password='{}')",
    'password: str = "{}"',
    "**Password:** {}",
    "postgres://ana:{}@db.example/app",
    "redis://:{}@cache:6379",
    "Server=db;Pwd={};Port=1",
    "mysql -u root -p{} app",
    "curl -u ana:{} https://example.com",
    "run --password {}",
    "https://example.com/?user=ana&password={}&x=1",
    "mein Passwort ist {}",
    "WiFi密码是{}，别忘了",
    "Password:\n{}",
    "CREATE USER ana IDENTIFIED BY '{}'",
    "<password>{}</password>",
    "login with password {} please",
    "| password | {} |",
    "password - {}",
]
KEY_PLACES = [
    "api_key = '{}'",
    "export AWS_SECRET_ACCESS_KEY={}",
    "Authorization: Bearer {}",
    "Authorization: Basic {}",
    "my API key is {} thanks",
    "https://example.com/?access_token={}&x=1",
    '"clientSecret": "{}"',
    "x-api-key: {}",
    "https://hooks." + "slack.com/services/T01/B02/{}",
    "ey" + "JhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.{}",
    "run --token {}",
    "AccountKey={}==;Endpoint=x",
    BEGIN + "\n{}\n" + END,
    BEGIN + "\\n{}\\n",
    BEGIN + "\nProc-Type: 4,ENCRYPTED\n\n{}\n" + END,
]


@pytest.mark.parametrize("place", PASSWORD_PLACES)
@pytest.mark.parametrize("password", ["hunter2", "Tr0ub4dor&3", "s3cr3t!p@ss", "Blue.Sky_42", "Grüße2024"])
def test_passwords_are_masked_whole(place, password):
    masked = mask(place.format(password))
    assert "[masked password]" in masked
    assert password[:4] not in masked and password[-3:] not in masked


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("my password is swordfish", "swordfish"),
        ("my password is swordfish and it is old", "swordfish"),
        ("password: swordfish", "swordfish"),
        ("password=swordfish", "swordfish"),
        ("My password is Sunshine.", "Sunshine"),
        ("the password is geheimß9", "geheimß9"),
        ("my password is correct horse battery staple", "correct horse battery staple"),
        ('the passphrase is "open the door"', "open the door"),
        ("my PIN is 4821", "4821"),
    ],
)
def test_only_the_password_is_masked(text, secret):
    assert mask(text) == text.replace(secret, "[masked password]")


@pytest.mark.parametrize("place", KEY_PLACES)
def test_keys_are_masked_where_they_are_named(place):
    assert find_secret(place.format(BODY)) in ("key", "token", "private key")
    assert not any(BODY[start : start + 6] in mask(place.format(BODY)) for start in range(0, 36, 6))


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password",
        "The password is SHA-256 hashed",
        "password: bcrypt-hashed",
        "the password is Argon2id hashed, and the token is base64-encoded",
        "| password | varchar(255) | PBKDF2-HMAC-SHA256 |",
        "password - required",
        "publish-pypi-release-workflow-2025-03",
        "my password is wrong",
        "my password is too short.",
        "the password is stored in a vault",
        "The password is incorrect.",
        "my password is not working",
        "the password is 8 characters long",
        "Password:",
        "password = request.form['password']",
        "password = os.environ.get('PW')",
        "password: str",
        "password=None",
        "User(password=hashed_password)",
        "password: ${DB_PASSWORD}",
        "PASSWORD=<your password>",
        "password: ********",
        "if password == other:",
        '"password": "Password is required"',
        "api_key = 'YOUR_API_KEY'",
        "token = lexer.next2()",
        "max_tokens: 10000000",
        "sort_key = column_name_2",
        "the key is under the mat",
        "the secret is patience",
        "https://example.com:8080/a@b",
        "ssh://git@example.com/repo",
        "postgres://user:password@host/db",
        "pwd: /home/ana",
        "sk-learn-is-a-library-for-machine-learning",
        "task-0123456789abcdefghijklmn",
        "commit " + "3f9a" * 10,
        f"such a file starts with {BEGIN} and has several lines",
        "a bearer of bad news",
        "use password authentication",
        'print(f"password: {user.password_hash}")',
        "the password is your user account password",
    ],
)
def test_ordinary_chat_and_code_are_left_alone(text):
    assert (mask(text), find_secret(text)) == (text, None)


@given(st.text(), st.sampled_from(PREFIXES), st.text(string.ascii_letters + string.digits, min_size=36), st.text())
def test_a_key_is_masked_in_any_surroundings(before, prefix, body, after):
    masked = mask(f"{before} {''.join(prefix)}{body} {after}")
    assert body not in masked or body in before + after
    assert mask(masked) == masked


@pytest.mark.parametrize("place", PASSWORD_PLACES + KEY_PLACES)
def test_masked_text_holds_no_secret(place):
    assert find_secret(mask(place.format(BODY))) is None


NEIGHBOURS = [
    "\\n",
    "\\t",
    "\\\\n",
    "\\u003d",
    "\x1b[32m",
    "\x1b[m\x1b[K",
    "key%3D",
    "Bearer%20",
    "%253D",
    "_",
    "prod-",
]


@pytest.mark.parametrize("before", NEIGHBOURS)
@given(prefix=st.sampled_from(PREFIXES), after=st.sampled_from(["", "\\n", "\x1b[0m", "_", "%22"]))
def test_a_key_is_masked_beside_escapes_and_signs(before, prefix, after):
    assert BODY[:6] not in mask(before + "".join(prefix) + BODY + after)


@given(
    st.text(),
    st.sampled_from(["sk-" + "ant-" + BODY, "gh" + "p_" + BODY, "AK" + "IA" + BODY[:16].upper(), "xo" + "xb-" + BODY]),
)
def test_a_distinctive_prefix_is_masked_whatever_is_before_it(before, key):
    assert key[-12:] not in mask(before + key)


def test_a_token_of_quoth_is_masked(memory):
    _, token = memory.tokens.create("bot")
    assert (
        mask(f"It printed {token} for quoth_http_requests_total")
        == "It printed [masked key] for quoth_http_requests_total"
    )


@pytest.mark.parametrize("case", CASES["secret"] + CASES["ordinary"])
def test_exactly_the_secrets_of_a_chat_are_masked(case):
    texts = re.sub("[«»]", "", case).split(" ⏎ ")
    asks = [None, *map(questions.asked_for, texts)]
    asked = [next(filter(None, asks[at::-1][: questions.OPEN_FOR]), None) for at in range(len(texts))]
    masked = " ⏎ ".join(map(mask, texts, asked))
    assert re.sub(r"\[masked [a-z ]+\]", "«»", masked) == re.sub("«[^»]*»", "«»", case)
    assert not any(map(find_secret, masked.split(" ⏎ ")))


@pytest.mark.parametrize(
    ("marker", "secret", "ending"),
    [
        ("my password is ", "Tulip77", ""),
        ("", "482913", " is your verification code"),
        ("Cookie: ", "; ".join(f"c{number}={BODY}" for number in range(50)), ""),
        ("ey" + "JhbGciOiJIUzI1.", BODY * 200 + "." + BODY, ""),
        (BEGIN + "\n", (BODY + "\n") * 600, END),
    ],
    ids=["password", "code", "cookies", "token", "private key"],
)
@pytest.mark.parametrize("lines", [0, 511, 3000])
def test_no_cut_of_a_long_text_shows_part_of_a_secret(marker, secret, ending, lines):
    before = "and so.\n" * lines + marker
    masker = Masker(before + secret + ending + "\nand so." * 3000)
    for at in (len(before), len(before) + len(secret) // 2, len(before) + len(secret) - 3):
        assert re.fullmatch(r"\[masked [a-z ]+\]", masker.span(at, at + 3))
