import csv


def uses_the_glossary(draft, variables, context):
    """Translates each term as the glossary does, and adds no other term."""
    for term in csv.DictReader(context["glossary.csv"].splitlines()):
        is_needed, is_used = term["english"] in variables["english"].lower(), term["german"].lower() in draft.lower()
        if is_needed != is_used:
            return False, f"must {'' if is_needed else 'not '}contain {term['german']}"
    return True
