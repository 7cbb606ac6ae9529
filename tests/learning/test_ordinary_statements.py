"""What a capable model would propose from ordinary chat gets through the checks. The cases are model-labelled."""

import pytest

from tests.learning.test_extraction import vetted


@pytest.mark.parametrize(
    ("text", "attribute", "value"),
    [
        ("hey, im sam btw", "name", "sam"),
        ("You can call me Jo", "name", "Jo"),
        ("I'm 34 years old.", "age", "34"),
        ("I just started a new job at Stripe last month!", "employer", "Stripe"),
        ("i work at google", "employer", "google"),
        ("I'm a nurse at St Mary's.", "employer", "St Mary's"),
        ("I'm a senior backend engineer.", "job", "backend engineer"),
        ("As a teacher, I have the summers off.", "job", "teacher"),
        ("We've been living in Lisbon for two years now.", "home", "Lisbon"),
        ("I'm based in Austin, TX, so mornings are best.", "home", "Austin, TX"),
        ("Just moved to Berlin, any tips?", "home", "Berlin"),
        ("I'm originally from Nairobi.", "birthplace", "Nairobi"),
        ("I'm allergic to peanuts, so can you suggest something else?", "allergy", "peanuts"),
        ("I can't have gluten.", "diet", "can't have gluten"),
        ("I've been vegetarian for ten years.", "diet", "vegetarian"),
        ("I don't like cilantro.", "dislikes", "cilantro"),
        ("I'm not a fan of horror movies.", "dislikes", "horror movies"),
        ("I'm really into bouldering these days.", "likes", "bouldering"),
        ("Jazz is my favourite.", "likes", "Jazz"),
        ("I have a golden retriever named Max.", "pet", "golden retriever named Max"),
        ("My dog's name is Biscuit.", "dog's name", "Biscuit"),
        ("I have two kids.", "kids", "two"),
        ("My wife Elena is a dentist.", "wife", "Elena"),
        ("I drive a 2019 Subaru Outback.", "car", "2019 Subaru Outback"),
        ("I speak Portuguese and English.", "speaks", "Portuguese"),
        ("I'm training for the Chicago marathon.", "training for", "Chicago marathon"),
        ("I studied physics at Leeds.", "studied", "physics"),
        ("My email is sam@example.com.", "email", "sam@example.com"),
        ("I'm on Central European Time.", "time zone", "Central European Time"),
        ("I mostly code in Rust.", "uses", "Rust"),
        ("Our stack is Django and Postgres.", "stack", "Django and Postgres"),
        ("We deploy with Terraform.", "uses", "Terraform"),
        ("Please keep your answers short from now on.", "prefers", "answers short"),
        ("I'd rather have metric units.", "prefers", "metric units"),
        ("Never use emojis with me.", "prefers", "Never use emojis"),
        ("From now on, reply in Spanish.", "answer language", "Spanish"),
        ("Could you always answer in French?", "answer language", "French"),
        ("My birthday's March 3rd.", "birthday", "March 3rd"),
        ("Je travaille chez Airbus.", "employer", "Airbus"),
        ("Trabajo como enfermera.", "job", "enfermera"),
    ],
)
def test_it_is_accepted(text, attribute, value):
    assert vetted(text, attribute, value).value == value
