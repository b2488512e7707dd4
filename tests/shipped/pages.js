"use strict";
// Reads the manual: its pages, their code blocks, and the commands in those.

const fs = require("node:fs");
const path = require("node:path");
const { read, root } = require("./rig");

function filesUnder(folder) {
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    if (entry.name === "node_modules") return [];
    return entry.isDirectory() ? filesUnder(`${folder}/${entry.name}`) : [`${folder}/${entry.name}`];
  });
}

const files = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", ...["docs", "examples", "deploy"].flatMap(filesUnder)];
const fence = /^ *```(\w*)\n([^]*?)^ *```$/gm;

function pageOf(name) {
  const text = read(name);
  const blocks = [...text.matchAll(fence)].map(({ 1: language, 2: code, index }) => {
    return { language, code, place: `${name}:${text.slice(0, index).split("\n").length}` };
  });
  return { name, blocks, prose: text.replace(fence, "") };
}

// The simple commands of a script, each as its words. Quotes are removed, nothing is expanded, redirections are left out.
function commandsOf(script) {
  const piece = /'[^']*'|"(?:\$\([^)]*\)|\\[^]|[^"\\])*"|\$\([^)]*\)|\\./g;
  const word = `(?:${piece.source}|[^\\s;|&<>()'"\\\\])+`;
  const token = new RegExp(`\\\\\\n|#.*|\\d?[<>]+&? *${word}|([\\n;|&()])|(${word})`, "g");
  const unquoted = (text) => (/^'/.test(text) ? text.slice(1, -1) : text.replace(/^"|"$|\\(?=[^])(.)/g, "$1"));
  const commands = [[]];
  for (const [, separator, text] of script.matchAll(token)) {
    if (separator) commands.push([]);
    if (text) commands[commands.length - 1].push(text.replace(piece, unquoted));
  }
  return commands.filter((words) => words.length > 0);
}

module.exports = {
  commandsOf,
  configurations: files.filter((name) => name.endsWith(".toml")),
  pages: files.filter((name) => name.endsWith(".md")).map(pageOf),
};
