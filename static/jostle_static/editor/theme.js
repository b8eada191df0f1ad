// CodeMirror in the page's colours.
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const MONOSPACE = 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';

const frame = EditorView.theme(
  {
    "&": { color: "#dfe5f5", fontSize: "12.5px" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: MONOSPACE, lineHeight: "1.55" },
    ".cm-content": { padding: "8px 0 30vh" },
    ".cm-cursor": { borderLeft: "2px solid #91a7ff" },
    ".cm-gutters": { border: "0", background: "var(--code)", color: "#7683a6" },
    ".cm-lineNumbers .cm-gutterElement": { padding: "0 10px 0 12px" },
    ".cm-activeLine": { background: "#ffffff08" },
    ".cm-activeLineGutter": { background: "#ffffff08", color: "var(--ink)" },
    ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
      background: "#4263eb66",
    },
    ".cm-selectionMatch": { background: "#91a7ff26" },
    ".cm-searchMatch": { background: "#e9b87240" },
    ".cm-searchMatch-selected": { background: "#e9b87280" },
    ".cm-line.faulty": { background: "#e5484d33", boxShadow: "inset 3px 0 #ff7b7f" },
    ".cm-panels": { background: "var(--card)", color: "var(--ink)" },
    ".cm-panels-top": { borderBottom: "1px solid var(--line)" },
    ".cm-search label": { display: "inline-flex", alignItems: "center", verticalAlign: "middle" },
    ".cm-search input[type=checkbox]": { width: "13px", height: "13px" },
    ".cm-panel.cm-search": { padding: "4px 24px 4px 8px" },
    ".cm-panel.cm-search [name=close]": { height: "26px", padding: "0 4px", color: "inherit" },
    ".cm-textfield": { width: "150px" },
    ".cm-textfield, .cm-button": {
      height: "26px",
      border: "1px solid var(--line)",
      borderRadius: "6px",
      fontSize: "13px",
    },
    ".cm-button": { padding: "0 8px", background: "#ffffff0d" },
    ".cm-tooltip": {
      border: "1px solid #ffffff30",
      borderRadius: "8px",
      background: "#222b48",
      boxShadow: "0 8px 24px #0008",
    },
    ".cm-tooltip.cm-tooltip-autocomplete > ul": { padding: "4px", minWidth: "180px", fontFamily: MONOSPACE },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "3px 8px", borderRadius: "5px" },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent)" },
    ".cm-completionMatchedText": { textDecoration: "none", fontWeight: "700" },
    ".cm-tooltip.cm-completionInfo": { margin: "0 4px", padding: "0", whiteSpace: "normal" },
  },
  { dark: true },
);

const colors = HighlightStyle.define([
  { tag: [tags.keyword, tags.modifier], color: "#c5a3ff" },
  { tag: [tags.string, tags.special(tags.string)], color: "#9be0a8" },
  { tag: [tags.number, tags.bool, tags.null, tags.escape], color: "#ffb877" },
  { tag: tags.comment, color: "#8794b8", fontStyle: "italic" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], color: "#8fbcff" },
  { tag: [tags.function(tags.definition(tags.variableName)), tags.className], color: "#ffd98a" },
  { tag: tags.meta, color: "#ff9ecb" },
  { tag: [tags.operator, tags.punctuation], color: "#a0abc6" },
]);

export const theme = [frame, syntaxHighlighting(colors)];
