// Wraps long lines. The rest of one is set in past its start, since indentation has meaning in Python.
import { Decoration, EditorView } from "@codemirror/view";

const STEP_IN = 6;
// Raising it leaves a deeply indented line less room.
const DEEPEST = 32;

const hanging = EditorView.decorations.compute(["doc"], ({ doc }) => {
  const marks = [];
  let start = 0;
  for (const text of doc.iterLines()) {
    const depth = Math.min(text.search(/[^ ]|$/), DEEPEST) + STEP_IN;
    const style = `padding-left: calc(6px + ${depth}ch); text-indent: -${depth}ch`;
    // A tab's width would count from the moved edge.
    if (!text.includes("\t")) marks.push(Decoration.line({ attributes: { style } }).range(start));
    start += text.length + 1;
  }
  return Decoration.set(marks);
});

export const wrapping = [EditorView.lineWrapping, hanging];
