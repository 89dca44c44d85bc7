package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// duckDB is the baseline query over one of the dataset's logs.
func (b *bench) duckDB(d *dataset, log string) (job, error) {
	baseline, err := os.ReadFile(b.sql)
	if err != nil {
		return job{}, fmt.Errorf("reading DuckDB's query (see -sql): %w", err)
	}
	query, err := retarget(string(baseline), log)
	return job{name: "DuckDB", dir: d.dir, args: []string{b.duckdb, "-bail", "-csv", "-c", query}, check: d.checkDuckDB}, err
}

// retarget changes only what the query reads. From JSON it takes no field that the query does not use.
func retarget(query, log string) (string, error) {
	scan := regexp.MustCompile(`read_csv\('flows\.log'[^)]*\)`).FindString(query)
	if scan == "" {
		return "", errors.New("DuckDB's query must read flows.log with read_csv")
	}
	replacement := strings.Replace(scan, "flows.log", log, 1)
	if strings.HasSuffix(log, ".jsonl") {
		replacement = `(SELECT "time" AS start, src AS srcaddr, dst AS dstaddr, src_port AS srcport, dst_port AS dstport, bytes, packets
			FROM read_json('` + log + `', format = 'newline_delimited', columns = {"time": 'BIGINT', src: 'VARCHAR', dst: 'VARCHAR',
				src_port: 'INT', dst_port: 'INT', bytes: 'BIGINT', packets: 'BIGINT'}))`
	}
	return strings.Replace(query, scan, replacement, 1), nil
}

// checkDuckDB makes sure that the query read everything. It counts both ends, so it gives twice the true bytes.
func (d *dataset) checkDuckDB(output []byte) error {
	const bytesColumn = 2
	rows, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
	if err != nil || len(rows) == 0 || len(rows[0]) <= bytesColumn {
		return errors.Join(errors.New("the query must print source, target and bytes"), err)
	}
	var got, want uint64
	for _, row := range rows[1:] {
		n, err := strconv.ParseUint(row[bytesColumn], 10, 64)
		if err != nil {
			return err
		}
		got += n
	}
	for _, e := range d.truth.Edges {
		want += 2 * e.Bytes
	}
	if got != want {
		return fmt.Errorf("counted %d bytes, want %d", got, want)
	}
	return nil
}
