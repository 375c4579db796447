import { useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { CodeBlock } from "@/components/CodeBlock";
import { Dialog } from "@/components/Dialog";
import { Labelled, Select } from "@/components/Form";
import type { ActionProps } from "./action";

/** The very operations that the page has run about this asset, whichever tab is open. */
function useOperations(id: string) {
  const active = useQueryClient().getQueryCache().findAll({ type: "active" });
  return active
    .map(({ queryKey: [text, variables] }) => ({
      text: String(text).trim(),
      variables: JSON.stringify(variables ?? {}, null, 2),
    }))
    .filter(({ variables }) => variables.includes(id));
}

export function GraphqlDialog({ asset, onClose }: ActionProps) {
  const operations = useOperations(asset.id);
  const [index, setIndex] = useState(0);
  const { text = "", variables = "" } = operations[index] ?? {};
  return (
    <Dialog
      title="This page in GraphQL"
      className="max-w-2xl"
      description={
        <>
          Post it to /graphql, or paste it into{" "}
          <a href="/graphql" target="_blank" className="link">
            the explorer
          </a>
          .
        </>
      }
      onClose={onClose}
    >
      <div className="space-y-3">
        <Labelled label="Operation">
          <Select value={index} onChange={(event) => setIndex(Number(event.target.value))}>
            {operations.map(({ text }, index) => (
              <option key={index} value={index}>
                {/query (\w+)/.exec(text)?.[1]}
              </option>
            ))}
          </Select>
        </Labelled>
        <CodeBlock label="the query">{text}</CodeBlock>
        <CodeBlock label="the variables">{variables}</CodeBlock>
      </div>
    </Dialog>
  );
}
