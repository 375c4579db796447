import { useState } from "react";
import { useRead } from "@/api/hooks";
import { formatAttribute } from "@/catalog/attributes";
import { Section } from "@/components/Page";
import { EditDefinitionsDocument } from "@/generated/graphql";
import { customProperty, typeOf, type Definition } from "../edit/customProperty";
import * as properties from "../edit/properties";
import { Fact, PropertyRow } from "../edit/PropertyRow";
import { valuesOf, type Target } from "../edit/target";

const SHOWN_ELSEWHERE = [...Object.values(properties).map(({ key }) => key), "deprecation"];

/** The keys that have been defined, set or not, and any others that the asset has. */
export function CustomAttributes({ target }: { target: Target }) {
  const definitions = useRead(EditDefinitionsDocument, {}).data?.attributeDefinitions ?? [];
  const keys = [...new Set([...definitions, ...target.attributes].map(({ key }) => key))].filter(
    (key) => !SHOWN_ELSEWHERE.includes(key),
  );
  if (keys.length === 0) return null;
  return (
    <Section title="Attributes">
      <dl className="border-t pt-1">
        {keys.map((key) => {
          const value = valuesOf(target, key).shown?.value;
          const text = value === undefined ? "" : formatAttribute(key, value);
          const type = typeOf(value);
          const definition =
            definitions.find((defined) => defined.key === key) ??
            (type && { key, type, allowedValues: [], description: null });
          return definition ? (
            <CustomRow
              key={JSON.stringify(definition)}
              target={target}
              definition={definition}
              text={text}
            />
          ) : (
            <Fact key={key} label={key}>
              {text}
            </Fact>
          );
        })}
      </dl>
    </Section>
  );
}

function CustomRow({
  target,
  definition,
  text,
}: {
  target: Target;
  definition: Definition;
  text: string;
}) {
  // Made once: a new `Input` component on each render would drop the focus.
  const [property] = useState(() => customProperty(definition));
  return (
    <PropertyRow target={target} property={property}>
      {text && <bdi className="line-clamp-6">{text}</bdi>}
    </PropertyRow>
  );
}
