"""The rules by which providers turn an image into tokens. The model table picks one and gives its numbers.

An image of unknown size costs the most that its rule allows.
"""

from bisect import bisect_right
from math import ceil
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from fitcontext_service.counting.media import Detail, Media


class _Rule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)


class Patches(_Rule):
    """A grid of squares over the image, which is first shrunk to keep within the limits."""

    rule: Literal["patches"]
    patch_pixels: PositiveInt
    max_patches: PositiveInt
    max_patches_high: PositiveInt | None = None  # Where the request asks for that detail.
    max_patches_original: PositiveInt | None = None
    max_edge: PositiveInt = 65_535
    patch_tokens: PositiveFloat = 1
    base_tokens: NonNegativeInt = 0

    def tokens(self, image: Media) -> int:
        caps = {Detail.HIGH: self.max_patches_high, Detail.ORIGINAL: self.max_patches_original}
        cap = caps.get(image.detail) or self.max_patches
        short, long = sorted((image.width, image.height))
        return self.base_tokens + ceil(self.patch_tokens * (self._patches(short, long, cap) if short else cap))

    def _patches(self, short: int, long: int, cap: int) -> int:
        def at(edge: int) -> int:
            return ceil(edge / self.patch_pixels) * ceil(max(round(edge * short / long), 1) / self.patch_pixels)

        edge = min(long, self.max_edge)
        return at(edge if at(edge) <= cap else bisect_right(range(edge), cap, key=at) - 1)


class Tiles(_Rule):
    """OpenAI's: within 2,048 pixels, the short side at most 768, in tiles of 512."""

    rule: Literal["tiles"]
    base_tokens: NonNegativeInt
    tile_tokens: PositiveInt

    def tokens(self, image: Media) -> int:
        if image.detail is Detail.LOW:
            return self.base_tokens
        short, long = sorted((image.width, image.height)) if image.width else (768, 2048)
        scale = min(1, 2048 / long, 768 / short)
        tiles = ceil(max(round(short * scale), 1) / 512) * ceil(round(long * scale) / 512)
        return self.base_tokens + self.tile_tokens * tiles


class Crops(_Rule):
    """Gemini 2's: a small image is one crop, and a larger one is cut into squares of two thirds of its short side."""

    rule: Literal["crops"]
    crop_tokens: PositiveInt
    max_single_edge: PositiveInt
    max_crops: PositiveInt

    def tokens(self, image: Media) -> int:
        short, long = sorted((image.width, image.height))
        if not short:
            return self.crop_tokens * self.max_crops
        crops = 1 if long <= self.max_single_edge else 2 * ceil(1.5 * long / short)
        return self.crop_tokens * min(crops, self.max_crops)


class Flat(_Rule):
    """One price for each level of detail, whatever the size."""

    rule: Literal["flat"]
    default: PositiveInt
    low: PositiveInt | None = None
    medium: PositiveInt | None = None
    original: PositiveInt | None = None

    def tokens(self, image: Media) -> int:
        prices = {Detail.LOW: self.low, Detail.MEDIUM: self.medium, Detail.ORIGINAL: self.original}
        return prices.get(image.detail) or self.default


type ImageRule = Annotated[Patches | Tiles | Crops | Flat, Field(discriminator="rule")]
