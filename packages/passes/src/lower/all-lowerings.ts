/** Every file of lowerings. */

import "./control-flow.ts";
