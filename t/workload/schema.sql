-- What the workload starts from. It changes what is in the schemas s0, s1 and so on, and leaves
-- alone what is in public. Each of its tables has the columns id and note.

-- Each transaction adds a row. There is no key, so one that is applied twice shows as a row too many.
CREATE TABLE public.ledger (n bigserial, client int, at timestamptz DEFAULT clock_timestamp());

-- A partial copy leaves this out.
CREATE TABLE public.vault (id int PRIMARY KEY, note text);

-- Triggers write only here. The rows of an unlogged table are neither sent nor compared.
CREATE UNLOGGED TABLE public.scratch (length int);
GRANT ALL ON public.scratch TO PUBLIC;

CREATE FUNCTION public.witness(what text, seen text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO public.scratch VALUES (length(seen));
  IF current_setting('session_replication_role') = 'replica' THEN
    RAISE LOG 'fired on the target: %', what;
  END IF;
END $$;
CREATE FUNCTION public.plain() RETURNS trigger LANGUAGE plpgsql
  AS $$BEGIN PERFORM public.witness('plain', NEW::text); RETURN coalesce(NEW, OLD); END$$;
CREATE FUNCTION public.definer() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
  AS $$BEGIN PERFORM public.witness('definer', NEW::text); RETURN coalesce(NEW, OLD); END$$;
CREATE FUNCTION public.with_setting() RETURNS trigger LANGUAGE plpgsql SET datestyle = 'German'
  AS $$BEGIN PERFORM public.witness('with_setting', OLD::text); RETURN coalesce(NEW, OLD); END$$;
CREATE FUNCTION public.transition() RETURNS trigger LANGUAGE plpgsql
  AS $$BEGIN PERFORM public.witness('transition', count(*)::text) FROM changed; RETURN NULL; END$$;
CREATE FUNCTION public.on_ddl() RETURNS event_trigger LANGUAGE plpgsql
  AS $$BEGIN PERFORM public.witness('on_ddl', tg_tag); END$$;

-- The target finds the source's result in the row, and so changes nothing.
CREATE FUNCTION public.lower_note() RETURNS trigger LANGUAGE plpgsql
  AS $$BEGIN NEW.note := lower(NEW.note); RETURN NEW; END$$;

CREATE SCHEMA s0;
CREATE SCHEMA s1;
GRANT ALL ON SCHEMA s0, s1 TO PUBLIC;
CREATE TYPE s0.y0 AS ENUM ('l0', 'l1', 'l2', 'l3');
CREATE DOMAIN s0.y1 AS int;
CREATE TYPE s1.y2 AS (a0 s0.y0, a1 s0.y1, a2 timestamptz);
CREATE DOMAIN s1.y3 AS s1.y2[];

CREATE TABLE s0.t0 (id int PRIMARY KEY, note text, c0 s0.y0, c1 float8);
CREATE TABLE s0.t1 (id int, note text, c0 s1.y2, c1 interval);
CREATE TABLE s1.t2 (id int PRIMARY KEY, note text, c0 s1.y3, c1 s0.y1);
CREATE TABLE s1.t3 (id int PRIMARY KEY, note text, c0 date) PARTITION BY RANGE (id);
CREATE TABLE s1.t4 PARTITION OF s1.t3 FOR VALUES FROM (0) TO (100);
CREATE TABLE s1.t5 PARTITION OF s1.t3 FOR VALUES FROM (100) TO (200);
CREATE TABLE s1.t6 PARTITION OF s1.t3 FOR VALUES FROM (200) TO (300);
