import json

import pytest

from aristotle.errors import InputError
from aristotle.frontend.project.compile_commands import build_settings
from aristotle.frontend.project.settings import Settings


@pytest.fixture
def settings(write, tmp_path):
    def of(name="src/a.cu", **command):
        entry = {"directory": str(tmp_path / "build"), "file": "../src/a.cu", **command}
        write("build/compile_commands.json", json.dumps([entry]))
        return build_settings(tmp_path / name)

    return of


@pytest.mark.parametrize(
    "command",
    [
        {"command": "clang -x cuda -DA=1 -D B -DC -UC -isystem /sys '-I../my inc' -include /pre.h -o -Dx -c a.cu"},
        {"arguments": ["cc", "-xcuda", "-D", "A=1", "-DB", "-isystem/sys", "-I", "../my inc", "-include/pre.h"]},
        {"command": "ccache nvcc -x cu --define-macro=A=1,B -isystem=/sys --include-path '../my inc' -include /pre.h"},
        {"command": "/bin/nvcc -x cu -DA=1 --options-file flags.rsp --pre-include /pre.h"},
        {"command": "clang -x cuda -DA=1 @flags.rsp @missing.rsp -Xclang -include -Xclang /pre.h"},
    ],
)
def test_spellings(settings, write, tmp_path, command):
    write("build/flags.rsp", '-DB -I"../my inc"\n-isystem /sys')
    folders = (str(tmp_path / "my inc"), "/sys")
    expected = Settings(language="cuda", defines=("A=1", "B"), include_folders=folders, forced_includes=("/pre.h",))
    assert settings(**command) == expected


def test_a_header_borrows_from_a_neighbour_and_other_files_do_not(settings):
    assert settings("src/a.cuh", command="cc -DA=f(1,2)").defines == ("A=f(1,2)",)
    assert settings("src/b.cl", command="cc -DA").defines == ()


def test_faults_are_named(settings, write, tmp_path):
    write("build/loop.rsp", "@loop.rsp")
    for command, message in (("cc @loop.rsp", "include each other"), ("cc '", "split"), (None, "entry 1")):
        with pytest.raises(InputError, match=message):
            settings(command=command)
    write("build/compile_commands.json", "[{")
    with pytest.raises(InputError, match="not valid JSON"):
        build_settings(tmp_path / "a.cu")


def test_the_database_is_read_once(settings, tmp_path, monkeypatch):
    settings(command="cc -DA")
    monkeypatch.setattr("aristotle.frontend.project.compile_commands.read_text", None)
    assert build_settings(tmp_path / "src" / "a.cu").defines == ("A",)


@pytest.mark.parametrize(
    ("flags", "defines"),
    [
        (r"-DNAME=\"a.h\"", ('NAME="a.h"',)),
        (r'-DNAME="\"my dir\a.h\"" "-DSUM=1 + 2"', (r'NAME="my dir\a.h"', "SUM=1 + 2")),
        (r'"-DNAME=""a b.h""" -DNEXT', ('NAME="a b.h"', "NEXT")),
        (r'-DA="C:\my dir\\" -DB=\\host\share -DC=a\\\"b', ("A=C:\\my dir\\", r"B=\\host\share", r"C=a\"b")),
        ("-DA='x' -DB=O'Neil -DC=1^2", ("A='x'", "B=O'Neil", "C=1^2")),
    ],
)
def test_windows_quoting(settings, write, monkeypatch, flags, defines):
    write("build/flags.rsp", flags + "\r\n")
    monkeypatch.setattr("sys.platform", "win32")
    assert settings(command=rf'"C:\Program Files\LLVM\bin\clang.exe" {flags} -c a.cu').defines == defines
    assert settings(command=r"C:\CUDA\bin\NVCC.EXE --options-file flags.rsp -DY,Z").defines == (*defines, "Y", "Z")


@pytest.mark.parametrize("program", [[r"C:\VC\bin\CL.exe"], ["sccache", "clang-cl-19"], ["clang", "--driver-mode=cl"]])
def test_microsofts_spellings(settings, program):
    flags = "/nologo /DA#1 /D B -DC /UC -external:I/sys /imsvc /vc /I/inc /FI/pre.h /Fda.pdb /c a.cu"
    expected = Settings(defines=("A=1", "B"), include_folders=("/inc", "/sys", "/vc"), forced_includes=("/pre.h",))
    assert settings(arguments=[*program, *flags.split()]) == expected
    assert settings(arguments=["cc", "/Data/a.cu", "/Include/b.o"]) == Settings()
