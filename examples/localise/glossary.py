import csv


def uses_the_glossary(draft, variables, context):
    """Uses the glossary's German for each of its terms in the text."""
    terms = csv.DictReader(context["glossary.csv"].splitlines())
    needed = [term for term in terms if term["english"] in variables["english"].lower()]
    missing = [term for term in needed if term["german"].lower() not in draft.lower()]
    return [{"fix": f'Translate "{term["english"]}" as "{term["german"]}".'} for term in missing]
