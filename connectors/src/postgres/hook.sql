-- Made anew, since a schema of this name that another user had made would be theirs to fill.
DROP SCHEMA IF EXISTS cadastre_hook CASCADE;
CREATE SCHEMA cadastre_hook;
CREATE TABLE cadastre_hook.last_change (
    relation oid PRIMARY KEY,
    author text NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now()
);
GRANT USAGE ON SCHEMA cadastre_hook TO PUBLIC;
GRANT SELECT ON cadastre_hook.last_change TO PUBLIC;

CREATE FUNCTION cadastre_hook.note() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    objects bigint;
    relations oid[];
BEGIN
    IF tg_event = 'sql_drop' THEN
        SELECT count(*), array_agg(DISTINCT objid) FILTER (WHERE classid = 'pg_class'::regclass)
        INTO objects, relations FROM pg_event_trigger_dropped_objects() WHERE NOT is_temporary;
        DELETE FROM cadastre_hook.last_change WHERE relation IN (
            SELECT relation FROM cadastre_hook.last_change
            WHERE changed_at < now() - interval '30 days'
              AND NOT EXISTS (SELECT FROM pg_class WHERE oid = relation)
            FOR UPDATE SKIP LOCKED);
    ELSIF tg_tag NOT IN ('REFRESH MATERIALIZED VIEW', 'GRANT', 'REVOKE') THEN
        SELECT count(*), array_agg(DISTINCT objid) FILTER (WHERE classid = 'pg_class'::regclass)
        INTO objects, relations FROM pg_event_trigger_ddl_commands()
        WHERE schema_name IS DISTINCT FROM 'pg_temp';
    END IF;
    IF objects > 0 THEN
        INSERT INTO cadastre_hook.last_change SELECT unnest(relations), session_user
        ON CONFLICT (relation) DO UPDATE SET author = excluded.author, changed_at = now();
        PERFORM pg_notify('cadastre_hook', '');
    END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'cadastre_hook: %', sqlerrm;
END $$;

CREATE EVENT TRIGGER cadastre_hook_changes ON ddl_command_end EXECUTE FUNCTION cadastre_hook.note();
CREATE EVENT TRIGGER cadastre_hook_drops ON sql_drop EXECUTE FUNCTION cadastre_hook.note();
