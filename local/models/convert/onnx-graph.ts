import { PbfWriter } from "pbf";

const ELEMENT_TYPES = { float32: 1, uint8: 2, int8: 3, int32: 6, int64: 7, float16: 10 };
export type ElementType = keyof typeof ELEMENT_TYPES;

/** A tensor that lies in the weights file beside the graph. */
export interface StoredTensor {
  type: ElementType;
  shape: number[];
  offset: number;
  length: number;
}

/** A whole number, a list of whole numbers, a float or a string. */
type Attribute = number | number[] | { float: number } | string;

type Field = number | string | Uint8Array | { float: number } | Message;

/** A protobuf message, by the field numbers of onnx.proto. A list is a repeated field. */
interface Message {
  [field: number]: Field | Field[];
}

/** Builds an ONNX model. Values are known by name, and each method returns the name of the one it adds. */
export class OnnxGraph {
  private readonly nodes: Message[] = [];
  private readonly tensors: Message[] = [];
  private readonly inputs: Message[] = [];
  private readonly outputs: Message[] = [];
  private count = 0;

  constructor(private readonly weightsFile: string) {}

  /** A string in the shape names a dimension that varies. */
  input(name: string, type: ElementType, shape: (number | string)[]): string {
    const dimensions = shape.map((size): Message => (typeof size === "number" ? { 1: size } : { 2: size }));
    this.inputs.push(valueInfo(name, type, { 2: { 1: dimensions } }));
    return name;
  }

  output(name: string, value: string): void {
    this.nodes.push({ 1: value, 2: name, 4: "Identity" });
    this.outputs.push(valueInfo(name, "float32", {}));
  }

  /** Adds an operator. Those of onnxruntime's own set are written `com.microsoft.Name`. */
  op(operator: string, inputs: string[], attributes: Record<string, Attribute> = {}): string {
    const output = `v${this.count++}`;
    const dot = operator.lastIndexOf(".");
    this.nodes.push({
      1: inputs,
      2: output,
      4: operator.slice(dot + 1),
      5: Object.entries(attributes).map(([name, value]) => ({ 1: name, ...attributeFields(value) })),
      7: operator.slice(0, Math.max(dot, 0)),
    });
    return output;
  }

  cast(value: string, type: ElementType): string {
    return this.op("Cast", [value], { to: ELEMENT_TYPES[type] });
  }

  reshape(value: string, shape: number[]): string {
    return this.op("Reshape", [value, this.integers(shape)]);
  }

  integers(values: number[]): string {
    return this.tensor("int64", [values.length], { 9: new Uint8Array(BigInt64Array.from(values, BigInt).buffer) });
  }

  float(value: number): string {
    return this.tensor("float32", [], { 9: new Uint8Array(Float32Array.of(value).buffer) });
  }

  stored({ type, shape, offset, length }: StoredTensor): string {
    const place = Object.entries({ location: this.weightsFile, offset, length });
    return this.tensor(type, shape, { 13: place.map(([key, value]) => ({ 1: key, 2: String(value) })), 14: 1 });
  }

  serialize(): Uint8Array {
    const writer = new PbfWriter();
    const graph = { 1: this.nodes, 2: "graph", 5: this.tensors, 11: this.inputs, 12: this.outputs };
    const operatorSets: Message[] = [{ 2: 20 }, { 1: "com.microsoft", 2: 1 }];
    write({ 1: 9, 7: graph, 8: operatorSets }, writer);
    return writer.finish();
  }

  private tensor(type: ElementType, shape: number[], data: Message): string {
    const name = `v${this.count++}`;
    this.tensors.push({ 1: shape, 2: ELEMENT_TYPES[type], 8: name, ...data });
    return name;
  }
}

function valueInfo(name: string, type: ElementType, shape: Message): Message {
  return { 1: name, 2: { 1: { 1: ELEMENT_TYPES[type], ...shape } } };
}

function attributeFields(value: Attribute): Message {
  if (typeof value === "number") return { 3: value, 20: 2 };
  if (typeof value === "string") return { 4: value, 20: 3 };
  return Array.isArray(value) ? { 8: value, 20: 7 } : { 2: value, 20: 1 };
}

function write(message: Message, writer: PbfWriter): void {
  for (const field of Object.keys(message).map(Number)) {
    for (const value of [message[field] ?? []].flat()) {
      if (typeof value === "number") writer.writeVarintField(field, value);
      else if (typeof value === "string") writer.writeStringField(field, value);
      else if (value instanceof Uint8Array) writer.writeBytesField(field, value);
      else if ("float" in value) writer.writeFloatField(field, value.float);
      else writer.writeMessage(field, write, value);
    }
  }
}
