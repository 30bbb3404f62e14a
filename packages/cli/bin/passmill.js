#!/usr/bin/env node
// CommonJS, since Node takes 15 ms to start its loader of modules.
require("../dist/main.cjs");
