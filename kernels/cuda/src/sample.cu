// Drawing a batch from the data set. kernels/draw.go defines every pixel.

DEVICE float mix(float topLeft, float topRight, float bottomLeft, float bottomRight, float fx, float fy) {
  const float top = topLeft + (topRight - topLeft) * fx, bottom = bottomLeft + (bottomRight - bottomLeft) * fx;
  return top + (bottom - top) * fy;
}

template <class T> struct Warped {
  const T* pixels;
  int h, w;
  float warp[6];

  DEVICE Warped(const Draw& d, const T* all, float picture, int h, int w) : pixels(all + (long long)picture * h * w), h(h), w(w) {
    EACH(i, 6) warp[i] = d.augmented != 0 ? d.warp[i] : i % 4 == 0;
  }

  DEVICE float pixel(int x, int y) const { return unsigned(x) < unsigned(w) && unsigned(y) < unsigned(h) ? pixels[y * w + x] : 0; }

  DEVICE float at(float x, float y) const {
    const float sx = warp[0] * x + warp[1] * y + warp[2] + 1, sy = warp[3] * x + warp[4] * y + warp[5] + 1;
    if (sx < 0 || sy < 0) return 0;
    const int right = int(sx), below = int(sy);
    return mix(pixel(right - 1, below - 1), pixel(right, below - 1), pixel(right - 1, below), pixel(right, below), sx - right, sy - below);
  }
};

DEVICE float resolve(const Draw& d, const Warped<unsigned short>& v, float x, float y) {
  if (d.coarse > 1) {
    const float x0 = int(x / d.coarse) * d.coarse, y0 = int(y / d.coarse) * d.coarse, x1 = x0 + d.coarse, y1 = y0 + d.coarse;
    return mix(v.at(x0, y0), v.at(x1, y0), v.at(x0, y1), v.at(x1, y1), (x - x0) / d.coarse, (y - y0) / d.coarse);
  }
  const float centre = v.at(x, y), r = d.reach;
  if (d.blur == 0) return centre;
  const float around = (v.at(x - r, y - r) + v.at(x + r, y - r) + v.at(x - r, y + r) + v.at(x + r, y + r)) / 4;
  return centre + (around - centre) * d.blur;
}

DEVICE bool inked(const Draw& d, int x, int y, int w, int h) {
  if (min(min(x, y), min(w - 1 - x, h - 1 - y)) < d.border) return true;
  return y >= d.text[1] && y < d.text[3] && x >= d.text[0] && x < d.text[2] && x % 4 != 0 && (hash(~unsigned(d.seed), y * w + x) & 1) == 0;
}

DEVICE float clampUnit(float p) { return fminf(fmaxf(p, 0), 1); }

DEVICE float gammaAt(const Draw& d, int knot) { return knot == 0 ? d.gamma == 0 : __powf(knot / float(GAMMA_KNOTS), 2 * d.gamma); }

// grafted is the picture or, with a graft, the host with the picture's target blended in.
DEVICE float grafted(const SampleArgs& a, const Draw& d, int x, int y) {
  float own = 0, under = 0;
  ROLLED for (int host = d.graft > 0; host >= 0; --host) { // a loop, so that there is one copy of resolve
    under = own;
    own = resolve(d, Warped<unsigned short>(d, a.pixels, host ? d.host : d.image, a.h, a.w.by), x, y);
  }
  if (d.graft <= 0) return own;
  return under + (own * d.graft - under) * Warped<unsigned char>(d, a.masks, d.image, a.h, a.w.by).at(x, y) / 255;
}

DEVICE float paint(const SampleArgs& a, const Draw& d, int x, int y) {
  if (inked(d, x, y, a.w.by, a.h)) return d.ink;
  const float u = (2.f * x + 1) / a.w.by - 1, v = (2.f * y + 1) / a.h - 1;
  const float bias = 1 + u * (d.bias[0] + d.bias[2] * u + d.bias[3] * v) + v * (d.bias[1] + d.bias[4] * v);
  const float knot = sqrtf(clampUnit(grafted(a, d, x, y) * (d.gain / 65535) * bias)) * float(GAMMA_KNOTS);
  const int k = int(knot);
  const float p = d.floor + (1 - d.floor) * (gammaAt(d, k) + (gammaAt(d, k + 1) - gammaAt(d, k)) * (knot - k));
  const unsigned bits = hash(unsigned(d.seed), y * a.w.by + x);
  return clampUnit(fabsf(p + d.noise * (int(bits >> 16) - int(bits & 0xffff)) * (2.4494897f / 65536)));
}

// A block of a sample works on some pixels (its y) of one slice (its x).
DEVICE int samplePixel(int i) { return (blockIdx.y * SAMPLE_PIXELS + i) * BLOCK + threadIdx.x; }

DEVICE float* sampleOut(const SampleArgs& a, int pixel) { return a.out + (blockIdx.x * a.h * a.w.by + pixel) * a.channels; }

DEVICE void scaleChannels(const SampleArgs& a, int pixel, float grey) {
  ROLLED for (int c = 0; c < a.channels; ++c) sampleOut(a, pixel)[c] = (grey - a.scaling[2 * c]) / a.scaling[2 * c + 1];
}

// sample leaves a slice that is to be standardised in its first channel, for the next kernel.
KERNEL(sample, SampleArgs) {
  const Draw d = a.draws[blockIdx.x];
  float greys[SAMPLE_PIXELS] = {};
  if (d.augmented == 0) {
    const Warped<unsigned short> source(d, a.pixels, d.image, a.h, a.w.by);
    EACH(i, SAMPLE_PIXELS) if (samplePixel(i) < a.h * a.w.by) greys[i] = source.pixels[samplePixel(i)] / 65535.f;
  } else {
    ROLLED for (int i = 0; i < SAMPLE_PIXELS; ++i) {
      int y = samplePixel(i);
      const int x = peel(y, a.w);
      const float grey = y < a.h ? paint(a, d, x, y) : 0;
      EACH(j, SAMPLE_PIXELS) if (j == i) greys[j] = grey; // a variable index would put the array in memory
    }
  }
  Quad sums{};
  EACH(i, SAMPLE_PIXELS) if (samplePixel(i) < a.h * a.w.by) {
    sums[0] += greys[i], sums[1] += greys[i] * greys[i];
    if (a.sums) {
      *sampleOut(a, samplePixel(i)) = greys[i];
    } else {
      scaleChannels(a, samplePixel(i), greys[i]);
    }
  }
  if (!a.sums) return;
  sums = blockSum(sums);
  if (threadIdx.x == 0) EACH(k, 2) a.sums[2 * (blockIdx.x * gridDim.y + blockIdx.y) + k] = sums[k];
}

KERNEL(standardise, SampleArgs) {
  const int pixels = a.h * a.w.by;
  float sums[2] = {};
  for (int block = lane(); block < int(gridDim.y); block += WARP) EACH(k, 2) sums[k] += a.sums[2 * (blockIdx.x * gridDim.y + block) + k];
  const float mean = warpSum(sums[0]) / pixels, gain = 1 / sqrtf(fmaxf(warpSum(sums[1]) / pixels - mean * mean, 0) + a.varianceFloor);
  EACH(i, SAMPLE_PIXELS) if (samplePixel(i) < pixels) scaleChannels(a, samplePixel(i), (*sampleOut(a, samplePixel(i)) - mean) * gain);
}

KERNEL(sampleMask, MaskArgs) {
  if (globalThread() >= a.grid.count) return;
  const Site s = locate(a.grid, globalThread());
  const Draw& d = a.draws[s.n];
  float share = -1;
  if (a.masks && a.masked[int(d.image)]) {
    const Warped<unsigned char> mask(d, a.masks, d.image, a.h, a.w);
    const float stepX = float(a.w) / (a.grid.w.by * MASK_TAPS), stepY = float(a.h) / (a.grid.h.by * MASK_TAPS);
    share = 0;
    ROLLED for (int y = s.y * MASK_TAPS; y < (s.y + 1) * MASK_TAPS; ++y) {
      EACH(i, MASK_TAPS) share += mask.at((s.x * MASK_TAPS + i + 0.5f) * stepX - 0.5f, (y + 0.5f) * stepY - 0.5f);
    }
    share /= 255 * MASK_TAPS * MASK_TAPS;
  }
  a.out[s.element] = share;
}
