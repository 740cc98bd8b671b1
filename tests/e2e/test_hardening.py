"""The defences that the compiler and the linker build in, as the ELF file shows them."""

import platform
import re
import subprocess

import pytest
from support.postern import BINARY


@pytest.fixture(scope="module")
def elf():
    options = ["--wide", "--file-header", "--program-headers", "--dynamic", "--dyn-syms"]
    return subprocess.check_output(["readelf", *options, BINARY], text=True)


@pytest.fixture(scope="module")
def compilers():
    """Each distinct command line that the debugging information records."""
    return set(re.findall(rb"GNU C17 [ -~]+", BINARY.read_bytes()))


def test_it_loads_at_a_random_address_and_its_relocations_are_read_only(elf):
    assert re.search(r"Type: +DYN", elf)
    assert re.search(r"\(FLAGS_1\) +Flags: NOW PIE", elf)
    assert "GNU_RELRO" in elf
    assert not re.search("TEXTREL|RPATH|RUNPATH", elf)


def test_nothing_is_both_writable_and_executable(elf):
    permissions = re.findall(r"(?m)^ +(LOAD|GNU_STACK) (?: *0x\w+){5} (...)", elf)
    assert {("GNU_STACK", "RW "), ("LOAD", "R E")} <= set(permissions)
    assert "RWE" not in [flags for _, flags in permissions]


def test_stacks_are_guarded(elf, compilers):
    assert "__stack_chk_fail" in elf
    assert compilers
    for flag in [b"-fstack-protector-strong", b"-fstack-clash-protection"]:
        assert [line for line in compilers if flag not in line] == []


def test_library_calls_and_indirect_jumps_are_checked(elf, compilers):
    if re.search("__[at]san_init", elf):
        pytest.skip("the sanitizers' own checks take their place")
    assert re.search(r"__v?snprintf_chk", elf)
    flag = {"x86_64": b"-fcf-protection", "aarch64": b"-mbranch-protection"}[platform.machine()]
    assert [line for line in compilers if flag not in line] == []
