import { describingText } from "../../shared/classify/classifier.ts";
import type { TaskRequest } from "../../shared/models/tasks.ts";

/**
 * Asks whether the text entails the criterion, a task that Flan-T5 was trained on. It did better than a direct
 * question, and no worse with the criterion as written (a phrase, a statement or a question) than reworded.
 */
export function filterPrompt(criterion: string, text: string): string {
  return `Premise: ${text}\nHypothesis: ${criterion}\nDoes the premise entail the hypothesis?`;
}

/** Unless the criterion is a question the model leans to yes, so yes must then be twice as likely as no. */
export function logOddsToMatch(criterion: string): number {
  return criterion.trimEnd().endsWith("?") ? 0 : Math.log(2);
}

/** What Flan-T5 was trained to say when a text has no answer. */
export const NO_ANSWER = "unanswerable";

export function extractPrompt(wanted: string, text: string): string {
  const instruction = `Read this and answer the question. If the question is unanswerable, say "${NO_ANSWER}".`;
  return `${instruction}\n\n${text}\n\n${asQuestion(wanted.trim())}`;
}

/** "order number" and "Extract the order number." both become "What is the order number?". */
function asQuestion(wanted: string): string {
  if (/\?|^(what|which|who|whom|whose|when|where|why|how)\b/i.test(wanted)) return wanted;
  return `What is the ${wanted.replace(/^((extract|find|get|give|return) )?((the|a|an) )?|\.$/gi, "")}?`;
}

export type Label = TaskRequest<"classify">["labels"][number];

/** One for each label that is offered, and one for none of them. */
export const LETTERS = [..."ABCDEFGHI"];

export function choicePrompt(text: string, labels: Label[]): string {
  const options = [...labels.map(({ name, description }) => describingText(name, description ?? "")), "something else"];
  const lines = options.map((option, index) => `${LETTERS[index]}. ${option.slice(0, 150)}`);
  return `${text}\n\nWhat is this message about?\nOPTIONS:\n${lines.join("\n")}\nAnswer with the letter.`;
}

export function confirmationPrompt(text: string, { name, description }: Label): string {
  return filterPrompt(description || `This is about ${describingText(name, "")}`, text);
}
