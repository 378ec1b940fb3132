"""Looking for planted words in a folder, as a reader who unpacks its files would."""

import gzip


def contents_of(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {
        file: gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for file in files
    }


def holding(folder, text):
    contents = contents_of(folder)
    assert contents, f"{folder} is empty"
    return [
        file
        for file, content in contents.items()
        if text.encode() in content or text in file.relative_to(folder).as_posix()
    ]
