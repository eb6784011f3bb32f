from asyncgp._support._checks import check_choice
from asyncgp._support._text import printable
from asyncgp.exports._subject import Subject
from asyncgp.problems.regression.classes._classifier import Predictor
from asyncgp.trees.formulas._latex_names import latex_name

LANGUAGES = ("python", "c", "latex", "sympy", "spreadsheet", "text")


def write(subject: Subject, language: str) -> str:
    language = language.lower()
    check_choice("language", language, LANGUAGES)
    if language == "text":
        return str(subject.predictor) + "".join(f"\n# {printable(each)}" for each in subject.filling)
    if language == "latex":
        lines = [(latex_name(name), formula.latex()) for name, formula in subject.equations.items()]
        # Above the equation, so that they cannot swallow what follows it.
        comments = "".join(f"% {printable(each)}\n" for each in subject.filling)
        if len(lines) == 1:
            return comments + " = ".join(lines[0])
        return comments + "\\begin{aligned}\n" + " \\\\\n".join(map(" &= ".join, lines)) + "\n\\end{aligned}"
    # These load sympy.
    from asyncgp.exports._c import to_c
    from asyncgp.exports._python import to_python, to_sympy_source
    from asyncgp.exports._spreadsheet import to_spreadsheet

    return {"python": to_python, "sympy": to_sympy_source, "c": to_c, "spreadsheet": to_spreadsheet}[language](subject)


def export(formula: Predictor, language: str, *, target: str = "y") -> str:
    """A formula or a classifier as "python", "c", "latex", "sympy", "spreadsheet" or "text".

    A spreadsheet formula takes its variables from A2, B2 and so on. `Model.export` knows the table's own cells.
    """
    return write(Subject(formula, target), language)
