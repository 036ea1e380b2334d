// Draws dots straight into pixels: the canvas's own arcs are too slow for 100,000 a frame.

export class Dots {
  constructor(context, width, height) {
    this.image = context.createImageData(width, height);
    this.pixels = new Int32Array(this.image.data.buffer);
  }

  // A colour as the pixel that holds it.
  static packed(colour) {
    const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
    return new Int32Array(context.getImageData(0, 0, 1, 1).data.buffer)[0];
  }

  // The offsets of a dot's pixels, and their opacities out of 256.
  stamp(radius, opacity) {
    const reach = Math.floor(radius + 0.45), offsets = [], alphas = [];
    for (let y = -reach; y <= reach; y++) {
      for (let x = -reach; x <= reach; x++) {
        const cover = Math.min(radius + 0.5 - Math.hypot(x, y), 1);
        if (cover < 0.1) continue;
        offsets.push(y * this.image.width + x);
        alphas.push(256 * opacity * cover);
      }
    }
    return { reach, offsets: Int32Array.from(offsets), alphas: Int32Array.from(alphas) };
  }

  draw(points, xs, ys, pixelColours, ratio, { reach, offsets, alphas }) {
    const { pixels, image: { width, height } } = this;
    for (let n = 0; n < points.length; n++) {
      const i = points[n], x = (xs[i] * ratio) | 0, y = (ys[i] * ratio) | 0;
      if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
      const centre = y * width + x, redBlue = pixelColours[i] & 0xff00ff, green = pixelColours[i] & 0xff00;
      for (let k = 0; k < offsets.length; k++) {
        const at = centre + offsets[k], under = pixels[at], a = alphas[k], b = 256 - a;
        const outer = (Math.imul(redBlue, a) + Math.imul(under & 0xff00ff, b)) >>> 8;
        const inner = (green * a + (under & 0xff00) * b) >>> 8;
        pixels[at] = 0xff000000 | (outer & 0xff00ff) | (inner & 0xff00);
      }
    }
  }
}
