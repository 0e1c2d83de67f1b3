import type { Question } from "../../../models/tasks.ts";
import type { Asked, Operator } from "../../staging/operators.ts";
import { type Answerer, requireChat, requireEmbedder, type SemanticJob } from "./answerer.ts";
import { cascadeAnswerer } from "./by-cascade.ts";
import { chatAnswerer } from "./by-chat.ts";
import { classifierAnswerer } from "./by-classifier.ts";
import { clusterAnswerer, similarityAnswerer } from "./by-embedding.ts";

/** Throws if the model or the classifier that the operator needs is not there. */
export async function answererOf(job: SemanticJob, { id, asked }: Operator, accuracy: number): Promise<Answerer> {
  const { name } = asked;
  if ("classifier" in asked) return classifierAnswerer(job, id, asked.classifier);
  if ("k" in asked) return clusterAnswerer(job, requireEmbedder(job, name), id, asked.k);
  if (asked.name === "ai_similarity") return similarityAnswerer(job, requireEmbedder(job, name), id, asked.wording);
  const [chat, question] = [requireChat(job, name), questionOf(asked)];
  const exact = chatAnswerer(job, chat, id, question);
  if (accuracy === 1 || (question.task !== "filter" && question.task !== "classify")) return exact;
  if (job.embedder) return cascadeAnswerer(job, { chat, embedder: job.embedder }, id, question, accuracy);
  return { ...exact, notes: ["There is no embedding model to infer verdicts from, so the model judged every text."] };
}

function questionOf(asked: Extract<Asked, { wording: string } | { labels: string[] }>): Question {
  if ("labels" in asked) return { task: "classify", labels: asked.labels.map((name) => ({ name })) };
  const { name, wording } = asked;
  if (name === "ai_filter") return { task: "filter", criterion: wording };
  if (name === "ai_score") return { task: "score", criterion: wording };
  const type = name === "ai_extract" ? undefined : name === "ai_extract_number" ? "number" : "date";
  return { task: "extract", question: wording, type };
}
