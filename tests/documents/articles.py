"""A small help centre."""

REFUNDS = """\
---
title: Refunds and cancellations
---

You can cancel a subscription at any time under **Settings > Billing**.

## Monthly plans

A monthly plan runs to the end of the month that you have paid for. We do not refund part of a month.

## Annual plans

We refund an annual plan in full within 30 days of the payment. The money reaches your card in five to ten days.
"""
PASSWORD = """\
# Reset your password

1. On the sign-in page, choose **Forgot password**.
2. Open the email that we send you. Its link works for one hour.
3. Choose a new password of at least twelve characters.

## If no email arrives

Look in your spam folder. The error `AUTH_4012` means that the address has no account.
"""
EXPORT = """\
# Export your data

Open **Settings > Data** and choose **Export**. You get a zip file with one CSV file for each project.
"""
HELP = {"refunds.md": REFUNDS, "password.md": PASSWORD, "export.md": EXPORT}


def stocked(memory):
    for name, text in HELP.items():
        memory.documents.put(name, text)
    return memory
