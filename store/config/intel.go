package config

import "time"

// Intel says how long code intelligence holds memory after its last use.
type Intel struct {
	GraphIdle  Duration `yaml:"graph_idle"`
	ServerIdle Duration `yaml:"server_idle"`
}

func defaultIntel() Intel {
	return Intel{GraphIdle: Duration(30 * time.Second), ServerIdle: Duration(5 * time.Minute)}
}
