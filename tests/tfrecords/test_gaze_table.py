import csv
import io
import random

import numpy as np
import pytest

from pano360.errors import InputError
from tfrecords.gaze.table import read_table

CLEAN = "file,time,viewer,yaw,pitch\nb.mp4,0.5,Zoë,-10.25,3\nb.mp4,1,2,170,-45.5\n"
SPANS = {"time": (0, 4000), "yaw": (-179, 179), "pitch": (-90, 90)}
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": "file;time;viewer;yaw;pitch\nb.mp4;0,5;Zoë;-10,25;3\nb.mp4;1;2;170;-45,5",
    "quoted decimal commas": 'file,time,viewer,yaw,pitch\nb.mp4,"0,5",Zoë,"-10,25",3\nb.mp4,1,2,170,"-45,5"',
    "tabs": CLEAN.replace(",", "\t"),
    "header case and spaces": CLEAN.replace("file,time,viewer,yaw", " File ,TIME,Viewer,Yaw").replace(",", ", "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "title": 'Gaze study, 7" screen; file 1\n\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "other order, more columns": "pitch,note,yaw,viewer,time,file\n3,a,-10.25,Zoë,.5,b.mp4\n-45.5,,1.7E2,2,1,b.mp4",
    "true minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


def read(folder, text, encoding="utf-8"):
    (folder / "gaze.csv").write_bytes(text.encode(encoding))
    return read_table(folder / "gaze.csv")


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_spreadsheets_save_it(tmp_path, form):
    ((file, rows),) = read(tmp_path, SAVED[form]).items()
    assert file == "b.mp4"
    found = {name: values.tolist() for name, values in vars(rows.points).items()}
    assert found == {"yaw": [-10.25, 170], "pitch": [3, -45.5], "time": [0.5, 1], "viewer": ["Zoë", "2"]}


def test_x_and_y_run_from_the_top_left(tmp_path):
    points = read(tmp_path, "file,x,y\na.jpg,0.75,0.25\na.jpg,1,1")["a.jpg"].points
    assert (points.yaw.tolist(), points.pitch.tolist()) == ([90, -180], [45, -90])
    assert np.isnan(points.time).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nfile,yaw,pitch\n\na,0,0\na,200,0", "gaze.csv, line 6: yaw is 200, outside -180 to 180"),
        ("file,yaw,pitch\na,0,91", "line 2: pitch is 91"),
        ("file,x,y\n" + "a,1024,300\n" * 5, "line 2: x is 1024.*divide pixels.*2 more problems"),
        ("file,time,x,y\na,-1,0,0", "line 2: time is -1"),
        ("file,x,y\na,NaN,0", "line 2: x is 'NaN', which is not a number"),
        ("file,x,y\na,0.5", "line 2: y is empty"),
        ("file,x,y\n,0.5,0.5", "line 2: file is empty"),
        ("file,yaw,pitch\na,10,5,20,5", "line 2: it has 5 cells.*semicolons"),
        ('file,time,x,y\na,0,0.5,0.5\na,"1,200",0.5,0.5', "line 3: time is 1,200, but line 2"),
        ("file,yaw,pitch\n" + "".join(f"a,{n / 10},0.5\n" for n in range(25)), "radians"),
        ("file,yaw,pitch,x,y\na,0,0,0,0", "both"),
        ("file,x,y,X\na,0,0,0", "two columns named x"),
        ('file,x,y\n"a,0,0\nb,0,0', "quote"),
        ("name,lon,lat\na,0,0", "no header"),
        ("", "no header"),
        ("file,x,y\n", "no gaze points"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    with pytest.raises(InputError, match="UTF-8"):
        read(tmp_path, CLEAN, encoding)


def test_any_table_is_read_back_however_it_is_saved_and_any_bad_cell_is_found(tmp_path):
    chance = random.Random(0)
    for _ in range(60):
        columns = {name: [round(chance.uniform(*span), 3) for _ in range(5)] for name, span in SPANS.items()}
        columns["viewer"] = ["p" + "".join(chance.choices(',;"|é ', k=3)) + "." for _ in range(5)]
        mark, titles = chance.choice(".,"), chance.randrange(3)
        names = chance.sample([*columns, "file"], 5)
        cells = {name: [str(value).replace(".", mark) for value in columns[name]] for name in SPANS}
        cells |= {"viewer": columns["viewer"], "file": ["a.mp4"] * 5}
        dialect = {"delimiter": chance.choice(",;\t|"), "quoting": chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])}

        text = saved([["A study"]] * titles, names, cells, dialect)
        points = read(tmp_path, text, chance.choice(["utf-8", "utf-8-sig"]))["a.mp4"].points
        for name in SPANS:
            assert getattr(points, name) == pytest.approx(columns[name])
        assert points.viewer.tolist() == columns["viewer"]

        name, row = chance.choice(list(SPANS)), chance.randrange(5)
        cells[name][row] = chance.choice(["-999", "#N/A", "nan", "1e999", "1 2", "1_0", "--1"])
        with pytest.raises(InputError, match=f"line {titles + row + 2}: {name} is"):
            read(tmp_path, saved([["A study"]] * titles, names, cells, dialect))


def saved(titles, names, cells, dialect):
    text = io.StringIO()
    rows = zip(*(cells[name] for name in names), strict=True)
    csv.writer(text, **dialect).writerows([*titles, map(str.title, names), *rows])
    return text.getvalue()


def scattered(axes, count=200, digits=3):
    places = np.random.default_rng(0).normal(*((0, 3) if axes == "yaw,pitch" else (0.5, 0.1)), (count, 2))
    return [f"a,p{n % 10},{x + 0:g},{y + 0:g}" for n, (x, y) in enumerate(places.round(digits))]


@pytest.mark.parametrize("zeros", ["0,0", "0.0,-0.000"])
@pytest.mark.parametrize("axes", ["yaw,pitch", "x,y"])
def test_lost_tracking_written_as_zeros_is_refused(tmp_path, axes, zeros):
    rows = scattered(axes)
    rows[50:55] = [f"a,p1,{zeros}"] * 5
    with pytest.raises(InputError, match=r"line 52: .* 0,0 here and on 4 more lines.*lost tracking"):
        read(tmp_path, "\n".join([f"file,viewer,{axes}", *rows]))


def test_real_gaze_straight_ahead_is_kept(tmp_path):
    starts = [f"a,p{viewer},0,0" for viewer in range(10)]
    for rows in starts + scattered("yaw,pitch"), scattered("yaw,pitch", 2000, digits=0):
        points = read(tmp_path, "\n".join(["file,viewer,yaw,pitch", *rows]))["a"].points
        assert len(points) == len(rows) and np.sum((points.yaw == 0) & (points.pitch == 0)) >= 10
