"""Checked files as JUnit XML, which CI services show."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from redraft.core.gate import CheckedFiles

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(checked: CheckedFiles) -> str:
    """A test case for each file."""
    errors = sum(bool(file.error) for file in checked.files)
    failures = sum(not file.passed for file in checked.files) - errors
    counts = {"tests": str(len(checked.files)), "failures": str(failures), "errors": str(errors)}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=checked.title)
    for file in checked.files:
        case = SubElement(suite, "testcase", classname=checked.title, name=file.path, file=file.path)
        if lines := list(file.lines()):
            SubElement(case, "error" if file.error else "failure", message=lines[0]).text = "\n".join(lines)
    indent(root)
    return _NOT_XML.sub("\ufffd", f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n')
