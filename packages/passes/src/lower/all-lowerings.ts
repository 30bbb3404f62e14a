/** Every file of lowerings. */

import "./control-flow.ts";
import "./contraction.ts";
import "./convolution.ts";
import "./fft.ts";
import "./normalization.ts";
import "./pooling.ts";
import "./resize.ts";
import "./softmax.ts";
