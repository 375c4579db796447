export interface TreeRow<Field> {
  field: Field;
  /** The part of its path below its parent. */
  name: string;
  /** The paths above it, outermost first. */
  ancestors: string[];
  hasChildren: boolean;
}

/** Nests fields by their paths. They come with each parent before its children. */
export function toTree<Field extends { path: string }>(fields: readonly Field[]) {
  const rows = new Map<string, TreeRow<Field>>();
  for (const field of fields) {
    // A dot between backticks is part of a name.
    const parts = field.path.match(/(?:`[^`]*`|[^.])+/g) ?? [];
    const parent = rows.get(parts.slice(0, -1).join("."));
    if (parent) parent.hasChildren = true;
    rows.set(field.path, {
      field,
      name: parent ? field.path.slice(parent.field.path.length + 1) : field.path,
      ancestors: parent ? [...parent.ancestors, parent.field.path] : [],
      hasChildren: false,
    });
  }
  return [...rows.values()];
}

/** The rows that match, under their ancestors. */
export function matching<Field extends { path: string }>(
  rows: TreeRow<Field>[],
  matches: (field: Field) => boolean,
) {
  const kept = new Set(
    rows
      .filter(({ field }) => matches(field))
      .flatMap(({ field, ancestors }) => [...ancestors, field.path]),
  );
  return rows.filter(({ field }) => kept.has(field.path));
}
