import pytest

from hitherto.credentials import MASK, mask
from hitherto.server import Keys
from tests.support.marks import sqlite_only


@pytest.mark.parametrize(
    "text",
    [
        "api_key = settings.S3_ACCESS_KEY",
        "client(api_key=settings.S3_ACCESS_KEY, region=region)",
        "Set `secret_key = S3_SECRET_KEY`.",
        "const client = { apiKey: process.env.AUTH0_KEY }",
        "password = db2.primary.password",
        "access_token = oauth2_client.fetch_token(code)",
        'secret = s3_config["secret"]',
        "postgresql://app:${PGPASS}@db.internal/shop",
        "postgresql://app:$PGPASS@db.internal/shop",
        'f"redis://default:{password}@cache"',
        "amqp://guest:<password>@broker",
        "mysql://root:%s@db",
        "postgresql://app:***@db",
        "password: ${DB2_PASSWORD}",
        'password: "${{secrets.DB2_PASSWORD}}"',
        "PASSWORD=%DB2_PASSWORD%",
        "secret: /run/secrets/db2",
        "http://localhost:8080?email=ann@example.com",
    ],
)
def test_a_reference_to_a_credential_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("form", ["password={}", 'api_key = "{}"', "postgresql://app:{}@db", "secret: {}"])
@pytest.mark.parametrize(
    "secret", ["hunter2hunter2", "$ecret1234", "my.pass1234", "SUPER_SECRET_123", "{x9!kq}Tz77", "${A:-hunter22}"]
)
def test_a_credential_that_resembles_a_reference_is_masked(form, secret):
    assert mask(form.format(secret)) == form.format(MASK)


@pytest.mark.parametrize(
    ("form", "number", "is_card"),
    [
        ("Charge {}, please.", "4242 4242 4242 4242", True),
        ("{} exp 04/29", "3782-822463-10005", True),
        ("My card number is {}.", "5555555555554444", True),
        ("Order {} has shipped.", "5555555555554444", False),
        ("Voucher {}", "4242 4242 4242 4243", False),
        ("Parcel ab-{}-7", "4242-4242-4242-4242", False),
    ],
)
def test_a_payment_cards_number_is_masked_and_other_long_numbers_are_not(form, number, is_card):
    assert mask(form.format(number)) == form.format(MASK if is_card else number)


def test_code_in_quotes_is_a_value():
    assert mask('password = "config.x9Tz77kq"') == f'password = "{MASK}"'


def test_a_fact_keeps_the_reference(memory):
    memory.configure(mask_credentials=True)
    url = "postgresql://app:${PGPASS}@db/shop"
    assert memory.facts.set("shop", "database", url).value == memory.remember(url).text == url


@sqlite_only
def test_the_servers_own_keys_are_masked(memory):
    _, secret = Keys(memory).create("shop", "agent", spaces=None)
    assert mask(f"export HITHERTO_KEY={secret}") == f"export HITHERTO_KEY={MASK}"
