"""Applies an instance's tests, runs them, and prints as TAP whether each that it lists holds. Some images have Python 3.5."""
import json
import os
import re
import subprocess
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def pytest(lines):
    words = {"PASSED": "pass", "XFAIL": "pass", "XPASS": "pass", "SKIPPED": "skip", "FAILED": "fail", "ERROR": "fail"}
    for line in lines:
        summary = re.match(r"(PASSED|XFAIL|FAILED|ERROR) (\S+::.*)$", line)
        progress = re.match(r"(\S+::.*?) (%s)\b" % "|".join(words), line)
        if summary:
            yield summary.group(2).split(" - ")[0], words[summary.group(1)]
        elif progress:
            yield progress.group(1), words[progress.group(2)]


def django(lines):
    words = {"ok": "pass", "expected failure": "pass", "skipped": "skip", "FAIL": "fail", "ERROR": "fail", "unexpected success": "fail"}
    names = []  # a test with a docstring goes by two
    for line in lines:
        failure = re.match(r"(?:FAIL|ERROR): (\w+ \([\w.]+\))", line)
        if failure:
            yield failure.group(1), "fail"
        begun = re.search(r"\b\w+ \([\w.]+\)(?=$| \.\.\. )", line)
        if begun and not failure:
            names = [begun.group(0)]
        if " ... " in line:
            names.append(line.split(" ... ")[0].strip())
        end = re.search(r"(?:^| \.\.\. )(%s)(?: ['\"].*)?$" % "|".join(words), line)
        if end:
            for name in names:
                yield name, words[end.group(1)]
            names = []


def sympy(lines):
    words = {"ok": "pass", "f": "pass", "X": "pass", "s": "skip", "w": "skip", "F": "fail", "E": "fail"}
    for line in lines:
        result = re.match(r"(test_\w+) (?:.* )?(%s)(?: +\[(?:OK|FAIL)\])?$" % "|".join(words), line.strip())
        if result:
            yield result.group(1), words[result.group(2)]


def main():
    with open(os.path.join(HERE, "instance.json"), "rb") as f:
        instance = json.loads(f.read().decode("utf-8"))
    subprocess.check_call(["git", "apply", "--whitespace=nowarn", os.path.join(HERE, "test.patch")])
    run = subprocess.Popen([sys.executable] + instance["arguments"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    lines = re.sub(r"\x1b\[[\d;]*m", "", run.communicate()[0].decode("utf-8", "replace")).splitlines()
    results = {}
    for name, status in {"pytest": pytest, "django": django, "sympy": sympy}[instance["runner"]](lines):
        results.setdefault(name, set()).add(status)

    def statuses(name):
        if name not in results and name.count("[") > name.count("]"):  # the lists cut a name at a space among its parameters
            return set().union(*(found for whole, found in results.items() if whole.startswith(name)))
        return results.get(name, set())

    out = ["| " + line for line in lines] + ["TAP version 13"]
    for key, allowed in ("FAIL_TO_PASS", {"pass"}), ("PASS_TO_PASS", {"pass", "skip"}):
        for name in instance[key]:
            found = statuses(name)
            out.append("%s - %s" % ("ok" if found and found <= allowed else "not ok", name.replace("#", "").replace("\n", " ")))
    sys.stdout.buffer.write("\n".join(out + [""]).encode("utf-8"))


main()
