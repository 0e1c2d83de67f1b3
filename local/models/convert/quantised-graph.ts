import { OnnxGraph } from "./onnx-graph.ts";
import { WEIGHTS_FILE, type WeightIndex } from "./weights.ts";

/** A graph that reads packed weights by their names in the original model. */
export class QuantisedGraph extends OnnxGraph {
  constructor(private readonly weights: WeightIndex) {
    super(WEIGHTS_FILE);
  }

  weight(name: string, shape?: number[]): string {
    const tensor = this.weights[name];
    if (!tensor) throw new Error(`the weights file has no ${name}`);
    return this.stored({ ...tensor, shape: shape ?? tensor.shape });
  }

  /**
   * Quantises a value once, for any number of matrices. Each token has its own scale: a few tokens can be
   * thousands of times larger than the rest, and a row's answer must not depend on the rows beside it.
   */
  linear(value: string): (matrix: string) => string {
    const largest = this.op("ReduceMax", [this.op("Abs", [value]), this.integers([-1])]);
    const scales = this.op("Div", [this.op("Max", [largest, this.float(1e-12)]), this.float(127)]);
    const zero = this.cast(this.float(128), "uint8");
    const integers = this.op("QuantizeLinear", [this.op("Div", [value, scales]), this.float(1), zero]);
    return (matrix) => {
      const inputs = [
        integers,
        this.weight(`${matrix}.weight`),
        this.float(1),
        this.weight(`${matrix}.weight.scales`),
        zero,
      ];
      return this.op("Mul", [this.op("com.microsoft.MatMulIntegerToFloat", inputs), scales]);
    };
  }

  transpose(value: string, order: number[]): string {
    return this.op("Transpose", [value], { perm: order });
  }
}
