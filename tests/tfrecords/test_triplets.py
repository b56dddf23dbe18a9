import shutil

import cv2
import numpy as np
import pytest
from support.commands import refusal, run

from pano360 import project
from pano360.errors import InputError, OutputError
from pano360.writing import write_picture
from tfrecords import read_manifest, splits, store
from tfrecords.source import RecordSource
from tfrecords.triplets import crops, footage, schema
from tfrecords.triplets.augmentation import Augmentation, Detail, others_of
from tfrecords.triplets.builder import build_triplets
from tfrecords.triplets.footage import FootageOptions
from tfrecords.triplets.index import ViewIndex
from tfrecords.triplets.reading import decode_clip, views
from zoo.synthetic.dancer_scenes import Scene
from zoo.synthetic.triplet_records import write_footage

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    write_footage(folder, 4)
    return folder


@pytest.fixture(scope="module")
def built(clips, tmp_path_factory):
    return build(clips, tmp_path_factory.mktemp("built"))


def build(clips, out, **keywords):
    return build_triplets(f"{clips}/professional", f"{clips}/panoramas", out, f"{clips}/casual", **keywords)


def flags(clips, out):
    return ["triplets", *(f"--{part}={clips / part}" for part in ("professional", "casual", "panoramas")), "--out", out]


def test_records_are_sharded_versioned_and_readable(built):
    manifest = read_manifest(built.folder, "triplets")
    assert manifest == built
    assert len(manifest.select("train", "professional")) > 1
    assert [manifest.count(part=part) for part in ("professional", "casual", "panoramas")] == [4, 4, 8]
    stream = list(views(manifest))
    assert len(stream) == len(ViewIndex.of(manifest, None)) == 24
    assert decode_clip(stream[0], 1).shape == (1, 264, 352, 3)
    assert np.ptp(decode_clip(stream[0], 16), axis=0).max() > 50


def test_a_later_format_or_a_cut_shard_is_refused(built, tmp_path):
    copy = shutil.copytree(built.folder, tmp_path / "copy")
    (copy / built.shards[0].file).write_bytes(b"cut")
    with pytest.raises(InputError, match=built.shards[0].file):
        read_manifest(copy)
    (copy / "records.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="format version 2"):
        read_manifest(copy)


def test_validation_shares_no_event_and_no_copy_with_training(clips, tmp_path):
    for part in ("professional", "casual"):
        for number, file in enumerate(sorted((clips / part).iterdir())):
            event = tmp_path / part / f"event {number // 2}"
            event.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, event)
    shutil.copytree(clips / "panoramas", tmp_path / "panoramas")
    original = sorted((tmp_path / "panoramas").iterdir())[0]
    shutil.copy(original, original.with_name("copy.mp4"))
    manifest = build(tmp_path, tmp_path / "out", validation=0.5)
    where = {source: shard.split for shard in manifest.shards for source in shard.sources}
    events = [{split for source, split in where.items() if source.startswith(f"event {n}")} for n in (0, 1)]
    assert sorted(map(sorted, events)) == [["train"], ["validation"]]
    assert where["copy.mp4"] == where[original.name]


def test_a_split_takes_its_share_and_leaves_training_something():
    sources = [("a", ("big",))] * 60 + [("a", (str(n),)) for n in range(40)] + [("b", ("only",))]
    chosen = splits.split(sources, 0.2)
    assert chosen.count("validation") == 20
    assert set(chosen[:60]) == {chosen[-1]} == {"train"}


@pytest.mark.parametrize("pairwise", [False, True])
def test_an_epoch_has_every_positive_once_and_negatives_of_both_kinds(small_triplets, pairwise):
    index = ViewIndex.of(read_manifest(small_triplets), "train")
    rows = np.concatenate([index.draw(seed, pairwise, bad_crops=True) for seed in range(4)])
    positives = np.flatnonzero(index.ranks < schema.RANDOM)
    assert sorted(rows[:, :-1].ravel()) == sorted([*positives] * 4)
    if not pairwise:
        assert (index.ranks[rows[:, :2]] == [schema.PROFESSIONAL, schema.CASUAL]).all()
    cropped = index.ranks[rows[:, -1]] == schema.BAD_CROP
    assert 0.2 < cropped.mean() < 0.8
    assert (rows[cropped, :-1] + 1 == rows[cropped, -1:]).any(axis=1).all()
    assert set(index.ranks[index.draw(0, pairwise, bad_crops=False)[:, -1]]) == {schema.RANDOM}


def test_photos_with_no_casual_folder_give_pairs_in_which_nothing_moves(clips, tmp_path):
    for seed in range(3):
        (frame,) = Scene(seed).frames(Scene(seed).subject, (300, 400), np.zeros(1))
        cv2.imwrite(str(tmp_path / f"{seed}.png"), frame)
    manifest = build_triplets(tmp_path, clips / "panoramas", tmp_path / "out")
    assert not ViewIndex.of(manifest, "train").has_triplets
    assert not any(np.ptp(decode_clip(view, 16), axis=0).any() for view in views(manifest, part="panoramas"))


def test_every_class_gets_the_same_distribution_of_sharpness():
    details = {"sharp": [Detail(900, True)], "mixed": [Detail(100, True), Detail(900, False)]}
    random = np.random.default_rng(0)
    for part, sources in details.items():
        looks = [Augmentation.matched(sources[n % len(sources)], others_of(part, details), random) for n in range(400)]
        assert np.mean([look.width == 100 for look in looks]) == pytest.approx(0.5, abs=0.08)
        assert np.mean([look.moving for look in looks]) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("fov", [65.5, 90, 110])
@pytest.mark.parametrize("around", [1024, 600])
def test_one_view_is_as_sharp_from_a_panorama_as_from_flat_footage(fov, around, tmp_path):
    random = np.random.default_rng(0)
    octaves = (cv2.resize(random.normal(0, 12, (2048 >> n, 4096 >> n, 3)), (4096, 2048)) for n in range(1, 7))
    panorama = (128 + sum(octaves)).clip(0, 255).astype(np.uint8)
    look = Augmentation(fov, round(Detail(around, False, True).across(fov)), False, 90, np.eye(3, 4))
    write_picture(tmp_path / "sphere.png", panorama)
    write_picture(tmp_path / "flat.png", project(panorama, 20, 10, fov, size=(1408, 1056)))
    options = FootageOptions(layout="equirectangular")
    photo = footage.open_footage(tmp_path / "flat.png", "casual", options)
    whole = footage.open_footage(tmp_path / "sphere.png", footage.PANORAMAS, options)
    flat = look.of_flat(photo.picture(size=(704, 528))[None])
    sphere = look.of_sphere(whole.picture(size=(1024, 512))[None], 20, 10)
    sharpness = [cv2.Laplacian(clip[0], cv2.CV_32F).std() for clip in (flat, sphere)]
    assert sharpness[0] == pytest.approx(sharpness[1], rel=0.15)


def test_bars_go_and_a_dark_stage_stays():
    frames = np.zeros((2, 90, 160, 3), np.uint8)
    frames[:, 12:78] = 100
    cropped = crops.centre_crop(crops.without_bars(frames))
    assert cropped.min() == 100
    assert cropped.shape[1:3] == (66, 88)
    frames[:, :30] = 0
    assert crops.without_bars(frames).shape == frames.shape


def test_a_cap_spreads_its_segments_over_the_video(tmp_path):
    Scene(0).film(tmp_path / "long.mp4", Scene(0).subject, (64, 48), seconds=60, rate=2)
    video = footage.Footage.open(str(tmp_path), "long.mp4", "casual", FootageOptions(most_segments=3))
    assert [float(record["start"][0]) for record in video.records([])] == [7.5, 27.5, 47.5]


def test_an_interrupted_build_goes_on_and_gives_the_same_records(built, clips, tmp_path, monkeypatch):
    records, read = footage.Footage.records, []

    def interrupted(self, others):
        read.append(self.name)
        if self.part == "professional" and failing:
            raise KeyboardInterrupt
        return records(self, others)

    monkeypatch.setattr(footage.Footage, "records", interrupted)
    failing = True
    with pytest.raises(KeyboardInterrupt):
        build(clips, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    failing, read = False, []
    assert build(clips, tmp_path / "out").shards == built.shards
    assert 4 <= len(read) < 10
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_two_beam_workers_write_the_same_records(built, clips, tmp_path):
    beam = "--beam=--direct_num_workers=2 --direct_running_mode=multi_processing"
    result = run("-m", "tfrecords", *flags(clips, tmp_path / "out"), beam)
    assert result.returncode == 0, result.stderr
    assert read_manifest(tmp_path / "out").shards == built.shards


def test_footage_and_records_may_be_gfile_addresses(built, clips, tmp_path):
    assert build(f"file://{clips}", f"file://{tmp_path}/out").shards == built.shards
    assert read_manifest(f"file://{tmp_path}/out").identity == built.identity


def test_unreadable_and_misplaced_files_are_listed_and_the_rest_is_built(clips, tmp_path):
    copy = shutil.copytree(clips, tmp_path / "footage")
    (copy / "casual" / "empty.mp4").touch()
    (copy / "casual" / "text.mp4").write_text("no video")
    shutil.copy(next((clips / "panoramas").iterdir()), copy / "professional" / "sphere.mp4")
    result = run("-m", "tfrecords", *flags(copy, tmp_path / "out"))
    assert result.returncode == 1
    manifest = read_manifest(tmp_path / "out")
    for name in ("empty.mp4", "text.mp4", "sphere.mp4"):
        assert name in result.stdout
        assert sum(name in line for line in manifest.unreadable) == 1
    assert manifest.count() == 16


def test_bad_folders_are_refused_at_once(built, clips, tmp_path):
    assert "does not exist" in refusal("tfrecords", *flags(tmp_path, tmp_path / "out"))
    assert "not empty" in refusal("tfrecords", *flags(clips, built.folder))
    assert "Cannot write" in refusal("tfrecords", *flags(clips, "/dev/null/out"))
    with pytest.raises(InputError, match="no usable casual footage"):
        build_triplets(clips / "professional", clips / "panoramas", tmp_path / "out", casual=tmp_path)


def test_records_that_would_not_fit_are_refused(clips, tmp_path, monkeypatch):
    monkeypatch.setitem(schema.VIEW_BYTES, "moving", 10**15)
    with pytest.raises(OutputError, match="records need about"):
        build(clips, tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_inspect_counts_and_draws(built, tmp_path):
    result = run("-m", "tfrecords", "inspect", built.folder, cwd=tmp_path)
    assert ["professional", "3", "1", "4"] in [line.split() for line in result.stdout.splitlines()]
    assert cv2.imread(str(tmp_path / "records.sheet.jpg")).std() > 20


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_a_folder_with_the_name_of_the_work_in_progress_keeps_its_files(clips, tmp_path, scheme):
    (tmp_path / "out.partial").mkdir()
    (tmp_path / "out.partial/wedding.mp4").write_text("the only copy")
    with pytest.raises(OutputError, match=r"holds wedding\.mp4"):
        build(clips, f"{scheme}{tmp_path}/out")
    assert (tmp_path / "out.partial/wedding.mp4").read_text() == "the only copy"


def test_a_second_build_stays_out_of_a_running_one(tmp_path):
    def build_one(records):
        return store.build(tmp_path / "out", "triplets", [RecordSource("a", "casual", "train", records, 1, "")], {})

    def first():
        with pytest.raises(OutputError, match="Another job is writing"):
            build_one(lambda: [{"source": [b"second"]}])
        yield {"source": [b"first"]}

    (shard,) = build_one(first).shards
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"records.json", shard.file}
    assert b"first" in (tmp_path / "out" / shard.file).read_bytes()


@pytest.mark.parametrize("option", [{"views": 0}, {"most_segments": 0}, {"seed": -1}])
def test_an_option_out_of_range_is_named(option):
    with pytest.raises(InputError, match=f"{min(option)} must be"):
        FootageOptions(**option)
