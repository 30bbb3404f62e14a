/** Every file of lowerings. */

import "./control-flow.ts";
import "./contraction.ts";
import "./convolution.ts";
import "./fft.ts";
import "./normalization.ts";
import "./pooling.ts";
import "./resize.ts";
import "./softmax.ts";
import "./activations.ts";
import "./arithmetic.ts";
import "./casts.ts";
import "./error-functions.ts";
import "./gamma-functions.ts";
import "./logic.ts";
import "./ranking.ts";
import "./reductions.ts";
import "./segments.ts";
import "./trigonometry.ts";
import "./colour.ts";
import "./decompositions.ts";
import "./diagonal.ts";
import "./fake-quant.ts";
import "./solvers.ts";
import "./suppression.ts";
import "./xla-contraction.ts";
