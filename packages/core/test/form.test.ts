import { contentOfForm, questionsOfForm } from "@turnwise/core/adapter";
import { expect, test } from "vitest";

const form = {
  required: ["size"],
  properties: {
    size: {
      type: "string",
      title: "Size",
      description: "Which size?",
      enum: ["s", "l"],
      enumNames: ["Small", "Large"],
    },
    size_other: { type: "string" },
    toppings: {
      type: "array",
      items: { anyOf: [{ const: "h", title: "Ham", description: "Smoked" }, { const: "e" }] },
    },
    count: { type: "integer", title: "How many?" },
    hot: { type: "boolean" },
  },
};

test("a form's fields become questions, and an Other field makes its question take free text", () => {
  const single = { multiple: false, freeText: false, optional: true };
  expect(questionsOfForm(form, "Order")).toEqual([
    {
      id: "size",
      text: "Which size?",
      header: "Size",
      choices: [{ label: "Small" }, { label: "Large" }],
      multiple: false,
      freeText: true,
    },
    {
      ...single,
      id: "toppings",
      text: "toppings",
      choices: [{ label: "Ham", description: "Smoked" }, { label: "e" }],
      multiple: true,
    },
    { ...single, id: "count", text: "How many?", choices: [], freeText: true },
    { ...single, id: "hot", text: "hot", choices: [{ label: "Yes" }, { label: "No" }] },
  ]);
  expect(questionsOfForm({ properties: { name: {} } }, "Who?")[0].text).toBe("Who?");
  expect(questionsOfForm(null)).toEqual([]);
});

test("answers become values of their fields' types", () => {
  const answers = { size: ["Large"], toppings: ["Ham", "e"], count: ["2"], hot: ["No"] };
  expect(contentOfForm(form, answers)).toEqual({ size: "l", toppings: ["h", "e"], count: 2, hot: false });
  expect(contentOfForm(form, { size: ["Huge"] })).toEqual({ size_other: "Huge" });
  for (const count of ["", "1.5", "two"])
    expect(() => contentOfForm(form, { count: [count] })).toThrow("must be an integer");
});
