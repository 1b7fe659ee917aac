\echo Use "CREATE EXTENSION ddlgate" to load this file. \quit

