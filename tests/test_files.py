import errno

import pytest
from bitlore import InputError
from bitlore._base.files import all_or_nothing, writing


def write(path, content=b"new", error=None):
    with writing(path) as stream:
        stream.write(content)
        if error:
            raise error


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failure_leaves_earlier_files_whole_and_nothing_new(error, tmp_path):
    (tmp_path / "earlier").write_bytes(b"old")

    def write_all():
        with all_or_nothing():
            write(tmp_path / "earlier")
            write(tmp_path / "new" / "deep" / "file")
            write(tmp_path / "last", error=error)

    with pytest.raises(type(error)):
        write_all()
    assert [path.name for path in tmp_path.iterdir()] == ["earlier"]
    assert (tmp_path / "earlier").read_bytes() == b"old"


def test_a_link_is_followed_and_a_folder_is_not_replaced(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_bytes() == b"new"
    with pytest.raises(InputError, match="not a plain file"):
        write(tmp_path)


def test_one_result_cannot_replace_another(tmp_path):
    def write_twice():
        with all_or_nothing():
            for _ in range(2):
                with writing(tmp_path / "out" / "same"):
                    pass

    with pytest.raises(InputError, match="two results would share"):
        write_twice()
    assert not (tmp_path / "out").exists()
