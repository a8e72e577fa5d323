"""One contract for all methods, and each against an independent computation."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from sklearn.base import clone

from ids_mlflow.components import imager_class
from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.imaging import (
    FFT,
    IGTD,
    METHODS,
    RGB,
    STFT,
    DeepInsight,
    Gabor,
    Gray,
    Pad,
    Square,
)
from ids_mlflow.imaging.igtd import ranks
from ids_mlflow.settings import Settings
from ids_mlflow.stored.state import load_state, save_state

RNG = np.random.default_rng(0)
# Features 0 to 19 share one factor, and 20 to 40 another.
X = (RNG.normal(size=(200, 41)) * 0.3 + RNG.normal(size=(200, 2)).repeat([20, 21], axis=1)).astype(
    np.float32
)
IMAGERS = [
    *(imager_class(method)() for method in METHODS),
    DeepInsight(layout="pca"),
    DeepInsight(layout="tsne"),
    Gabor(collisions="average", image_size=4),
]


@pytest.mark.parametrize("features", [1, 2, 41])
@pytest.mark.parametrize("imager", IMAGERS, ids=repr)
def test_contract(imager, features, tmp_path):
    rows = X[:, :features].copy()
    imager = clone(imager).fit(rows)
    images = imager.transform(rows)
    assert (
        images.dtype == np.float32
        and images.shape == (200, *imager.shape_)
        and images.std(axis=0).any()
    )
    np.testing.assert_array_equal(rows, X[:, :features])
    np.testing.assert_array_equal(clone(imager).fit_transform(rows), images)
    np.testing.assert_allclose(imager.transform(rows[7:8])[0], images[7], atol=1e-4)
    assert np.isfinite(imager.transform(rows * 1e20)).all()
    assert np.isfinite(clone(imager).fit_transform(np.zeros_like(rows))).all()
    assert imager.transform(rows[:0]).shape == (0, *imager.shape_)
    assert imager.footprints().shape == (features, *imager.shape_[:2])
    save_state(imager, tmp_path / "imager")
    np.testing.assert_array_equal(
        load_state(type(imager), tmp_path / "imager").transform(rows), images
    )
    with pytest.raises(DataError, match="fitted on"):
        imager.transform(X[:, :5])


@pytest.mark.parametrize("method", METHODS)
def test_a_transformer_has_the_defaults_of_the_settings(method):
    own = imager_class(method)().get_params()
    for name in METHODS[method].settings:
        assert own[name.removeprefix(f"{method}_")] == getattr(Settings, name)


@pytest.mark.parametrize(
    "imager",
    [DeepInsight(layout=name) for name in ("kernel-pca", "pca", "tsne")] + [IGTD()],
    ids=repr,
)
def test_layouts_give_each_feature_a_pixel_near_its_like(imager):
    images = imager.fit_transform(X)
    np.testing.assert_array_equal(images.reshape(200, -1)[:, imager.pixel_], X)
    places = np.array(divmod(imager.pixel_, 7)).T
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    assert apart[:20, :20].mean() < 0.75 * apart[:20, 20:].mean()


@pytest.mark.parametrize("method", METHODS)
def test_the_size_of_a_block_changes_neither_layout_nor_images(method, monkeypatch):
    rows = X.copy()
    whole = imager_class(method)().fit_transform(rows)
    monkeypatch.setattr("ids_mlflow.imaging.base._CELLS_PER_BLOCK", 1000)
    np.testing.assert_allclose(imager_class(method)().fit_transform(rows), whole, atol=1e-4)
    fitted = imager_class(method)().fit(rows)
    rows[-1, 3] = np.nan
    with pytest.raises(DataError, match="finite"):
        fitted.transform(rows)


def test_rounding_does_not_settle_the_layouts_ties():
    # Categories of one row each are all alike, and the order of rows moves the last bits.
    rows = np.hstack([X * np.pi, np.eye(200)[:, :20], np.zeros((200, 6))])
    rows[:20, :41] = 0
    layouts = [DeepInsight().fit(RNG.permutation(rows)).pixel_ for _ in range(5)]
    assert len(np.unique(layouts, axis=0)) == 1


def test_the_papers_collisions_are_averaged():
    imager = DeepInsight(collisions="average", image_size=3).fit(X)
    expected = [X[0, imager.pixel_ == at].mean() if at in imager.pixel_ else 0 for at in range(9)]
    np.testing.assert_allclose(imager.transform(X[:1]).ravel(), expected, atol=1e-6)


@given(
    size=st.sampled_from([1, 3, 5, 9]),
    sigma=st.floats(0.2, 4),
    angle=st.floats(0, 180),
    wavelength=st.floats(2, 9),
    aspect=st.floats(0.3, 2),
    phase=st.floats(-180, 180),
    collisions=st.sampled_from(["assign", "average"]),
    side=st.sampled_from([7, 24]),  # the larger takes the sparse product
)
def test_gabor_equals_filter2d_image_by_image(
    size, sigma, angle, wavelength, aspect, phase, collisions, side
):
    layout = {"collisions": collisions, "image_size": side}
    shape = {
        "sigma": sigma,
        "orientation": angle,
        "wavelength": wavelength,
        "aspect_ratio": aspect,
        "phase": phase,
    }
    bank = Gabor(kernel_size=size, orientations=2, scales=2, **layout, **shape)
    found = bank.fit(X).transform(X[:5])
    plain = DeepInsight(**layout).fit(X).transform(X[:5])
    for channel, (scale, turn) in enumerate([(1, 0), (1, 90), (2, 0), (2, 90)]):
        theta, psi = np.radians([angle + turn, phase])
        kernel = cv2.getGaborKernel(
            (size, size), sigma * scale, theta, wavelength * scale, aspect, psi
        )
        for image, filtered in zip(plain, found, strict=True):
            np.testing.assert_allclose(
                filtered[..., channel], cv2.filter2D(image, -1, kernel), atol=1e-4
            )


def test_pad_appends_standard_normal_noise_by_row_and_seed():
    images = Pad(length=23).fit_transform(X).reshape(200, 64)
    np.testing.assert_array_equal(images[:, :41], X)
    assert stats.kstest(images[:, 41:].ravel(), "norm").pvalue > 0.01
    assert (Pad(length=23, random_state=1).fit_transform(X).reshape(200, 64) != images)[
        :, 41:
    ].all()
    with pytest.raises(SettingsError, match="43 values, a prime"):
        Pad(length=2).fit(X)


def test_gray_rgb_and_square_by_hand():
    rows = np.float32([[0, 7, 0, 10, 1], [2, 7, 4, 20, 2], [1, 7, 1, 12, 3]])
    assert Gray().fit_transform(rows)[2, ..., 0].tolist() == [[128, 0, 64], [51, 255, 0]]
    assert RGB().fit_transform(rows)[2, 0].tolist() == [[255, 127, 0], [0, 0, 0], [191, 0, 0]]
    assert Square().fit_transform(rows)[2, ..., 0].tolist() == [[128, 64], [51, 255]]
    assert Square(drop_first=[0]).fit(rows).pixel_.tolist() == [-1, 0, 1, 2, 3]
    assert [Gray().fit(np.eye(count)).shape_[:2] for count in (117, 78)] == [[13, 9], [13, 6]]


def test_fft_equals_numpy():
    images = FFT(points=81).fit_transform(X)
    np.testing.assert_allclose(
        images[..., 0] + 1j * images[..., 1], np.fft.fft(X, 81).reshape(-1, 9, 9), atol=1e-4
    )


@pytest.mark.parametrize(("window", "hop"), [(8, 2), (16, 5), (7, 3), (4, 4)])
def test_stft_equals_scipy(window, hop):
    spectrum = signal.stft(X, window="hann", nperseg=window, noverlap=window - hop)[2] * window / 2
    found = STFT(window=window, hop=hop, scale="power").fit_transform(X)[..., 0]
    np.testing.assert_allclose(found, np.abs(spectrum) ** 2, rtol=1e-3, atol=1e-4)


def test_igtd_ends_where_no_swap_helps():
    rows = X[:, 14:23]
    order = np.argsort(IGTD().fit(rows).pixel_)
    pixels = ranks(np.indices((3, 3)).reshape(2, -1))

    def error(order):
        return np.square(ranks(rows[:, order]) - pixels).sum()

    assert error(order) < error(np.arange(9))
    for pair in zip(*np.triu_indices(9, 1), strict=True):
        swapped = order.copy()
        swapped[list(pair)] = order[list(pair[::-1])]
        assert error(swapped) >= error(order) - 1e-3
