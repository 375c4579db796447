import { Handle, Position } from "@xyflow/react";

/** Where a node's edges end. */
export function Handles() {
  return (
    <>
      <Handle type="target" position={Position.Left} className="invisible" />
      <Handle type="source" position={Position.Right} className="invisible" />
    </>
  );
}
