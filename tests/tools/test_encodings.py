"""Files in legacy encodings are read and written in them, and a wrong guess costs nothing."""

# ruff: noqa: RUF001
import unicodedata

import pytest

WESTERN = (
    *("café", "naïve", "£5", "25°C ±1", "è già così", "déjà vu à Noël", "ÄÖÜ äöüß", "½ µm"),
    *("# Größe ändern", "name = 'José Muñoz'", "price: 5 € – “ok”", "it’s", "Straße", "Þórður"),
    *("Grüße", "créée", "ação", "Müller Köln", "blåbær", "«élève»", "Übung für Anfänger"),
    *("süß", "GRÖßE", "CONFIGURAÇÃO", "PÄÄTÖS", "©®"),
)
FILES = {
    "gbk": ("# 这是一个配置文件，请不要修改", "新的内容"),
    "cp932": ("# 日本語のコメントを表示", "設定"),
    "euc_jp": ("# 日本語のコメント", "設定"),
    "iso2022_jp": ("# 日本語のコメント", "設定"),
    "iso2022_jp_ext": ("# ﾃｽﾄﾃﾞｰﾀ", "設定"),
    "iso2022_kr": ("# 한국어 주석입니다", "안녕"),
    "cp949": ("# 한국어 주석입니다", "안녕"),
    "cp950": ("# 這是一個設定檔案", "內容"),
    "cp1251": ("# Это файл настроек программы", "ёж"),
    "cp866": ("rem Этот файл содержит настройки подключения к базе данных", "ёж"),
    "iso8859-2": ("# Proszę nie zmieniać wartości. Błąd: nie można odczytać źródłowego", "ąś"),
    "cp1252": ("# 5 € – “ok”", "ü — …"),
}


async def test_short_western_files_read_rightly(nub, project):
    shown = []
    for line in WESTERN:
        project.write("f", f"{line}\n".encode("cp1252"))
        shown.append((await nub.tool("read", path="f")).text.split("\n")[0])
    assert shown == [f"1\t{line}" for line in WESTERN]


@pytest.mark.parametrize("encoding", FILES)
async def test_a_file_is_read_searched_and_edited_in_its_encoding(nub, project, encoding):
    line, added = FILES[encoding]
    code = "pass\r\n" * 50_000  # more than a detector looks at
    path = project.write("f", f"{code}{line}\r\nn = 1\r\n".encode(encoding))
    read = await nub.tool("read", path="f", offset=50_001)
    assert line in read.text
    assert (await nub.tool("grep", pattern=line[-4:])).text == f"f:50001:{line}"
    edited = await nub.tool("edit", path="f", old_string="n = 1", new_string=added)
    assert path.read_bytes() == f"{code}{line}\r\n{added}\r\n".encode(encoding)
    assert encoding in read.text
    assert encoding in edited.text


@pytest.mark.parametrize("words", ["删除系统", "图片使用参数", "位置未知", "状态信息"])
async def test_chinese_that_is_utf8_in_part_stays_gbk(nub, project, words):
    path = project.write("f", f"// {words}\nn = 1\n".encode("gbk"))
    await nub.tool("edit", path="f", old_string="n = 1", new_string="新的内容")
    assert path.read_bytes() == f"// {words}\n新的内容\n".encode("gbk")


@pytest.mark.parametrize(("in_file", "asked"), [("NFD", "NFC"), ("NFC", "NFD")])
async def test_an_edit_finds_text_in_the_other_unicode_form(nub, project, in_file, asked):
    project.write("f", unicodedata.normalize(in_file, "Résumé, Résumé, café\n"))
    old = unicodedata.normalize(asked, "Résumé")
    result = await nub.tool("edit", path="f", old_string=old, new_string="CV", replace_all=True)
    assert result.text == "edited f: 2 replacements at line 1"
    assert project.read("f") == unicodedata.normalize(in_file, "CV, CV, café\n")


async def test_a_wrong_guess_leaves_other_bytes_alone(nub, project):
    line = b"\x81\x8d " + "Zażółć".encode("cp1250")
    path = project.write("f", line + b"\nn = 1\n")
    await nub.tool("edit", path="f", old_string="n = 1", new_string="n = 2")
    assert path.read_bytes() == line + b"\nn = 2\n"


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (FILES["gbk"][0].encode("gbk"), "😀"),
        (FILES["cp932"][0].encode("cp932") + b"\x87\x90", "n = 2"),  # would come back as 81 E0
        ("設定".encode("iso2022_jp"), "café"),
        ("設定".encode("iso2022_jp"), "\x1b$B!"),  # the start of a character
        (b"\x1b$@F|K\\\x1b(J", "n = 2"),  # older escapes, which would be respelt
        (b"\x1b$B-!\x1b(B", "設定"),  # Microsoft's ①, which Python's ISO-2022-JP lacks
        (b"\x1b$)A\x0eVPND\x0f", "中文"),  # ISO-2022-CN, for which Python has no codec
    ],
)
async def test_an_edit_that_is_not_safe_is_refused(nub, project, before, added):
    path = project.write("f", before + b"\nn = 1\n")
    result = await nub.tool("edit", path="f", old_string="n = 1", new_string=added)
    assert "nothing was changed" in result.text
    assert path.read_bytes() == before + b"\nn = 1\n"


async def test_the_colours_in_a_log_are_no_sign_of_an_encoding(nub, project):
    colours = "\x1b[1mdone\x1b(B\x1b[m \x1b${red}\n"
    project.write("f", f"{colours}n = 1\n")
    result = await nub.tool("edit", path="f", old_string="n = 1", new_string="café")
    assert result.text == "edited f: 1 replacement at line 2"
    assert (project / "f").read_bytes() == f"{colours}café\n".encode()
