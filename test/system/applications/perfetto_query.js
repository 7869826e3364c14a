// Imports a trace into the WebAssembly engine of Perfetto's viewer, and prints the text that an SQL expression gives.
//   node perfetto_query.js ENGINE_DIRECTORY TRACE EXPRESSION
"use strict";
const {readFileSync} = require("node:fs");
const {basename, join} = require("node:path");
const {createContext, runInContext} = require("node:vm");

const [directory, tracePath, expression] = process.argv.slice(2);
const engineFile = url => readFileSync(join(directory, basename(url)));

// The engine expects to be a browser's worker.
const worker = createContext({
  console, TextDecoder, TextEncoder, performance, setTimeout, clearTimeout, Uint8Array,
  location: {href: "file:///"},
  importScripts() {},
  XMLHttpRequest: class {
    status = 200;
    open(method, url) { this.response = engineFile(url); }
    send() {}
  },
});
runInContext("self = globalThis", worker);
runInContext(engineFile("engine_bundle.js").toString(), worker);

function encode(field, value) {
  const digits = number => number < 128 ? [number] : [number % 128 + 128, ...digits(Math.floor(number / 128))];
  return typeof value === "number"
    ? Buffer.from([...digits(8 * field), ...digits(value)])
    : Buffer.concat([Buffer.from([...digits(8 * field + 2), ...digits(value.length)]), value]);
}

const answers = [];
const port = {postMessage: bytes => answers.push(Buffer.from(bytes))};
worker.onmessage({data: port});

// The numbers are those of TraceProcessorRpc in Perfetto's schema.
let sequence = 0;
function request(method, ...fields) {
  port.onmessage({data: new Uint8Array(encode(1, Buffer.concat([encode(1, sequence++), encode(2, method), ...fields])))});
}
const [append, finish, query] = [1, 2, 3];

// The engine finishes starting once this script has returned.
setImmediate(() => {
  request(append, encode(101, readFileSync(tracePath)));
  request(finish);
  request(query, encode(103, encode(1, Buffer.from(`select char(171) || ${expression} || char(187) as answer`))));
  // The marks spare us the decoding of the answer. If they are missing, the engine's complaint is shown.
  const text = Buffer.concat(answers).toString();
  console.log(text.match(/\u00ab(.*)\u00bb/s)?.[1] ?? text);
});
