// govmomi's vCenter simulator as a program: vcsim ADDRESS CERTIFICATE KEY USER PASSWORD
package main

import (
	"crypto/tls"
	"log"
	"net/url"
	"os"

	"github.com/vmware/govmomi/simulator"
)

func main() {
	certificate, err := tls.LoadX509KeyPair(os.Args[2], os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	model := simulator.VPX()
	model.Host, model.ClusterHost, model.Machine = 0, 3, 3
	if err := model.Create(); err != nil {
		log.Fatal(err)
	}
	model.Service.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	model.Service.Listen = &url.URL{Host: os.Args[1], User: url.UserPassword(os.Args[4], os.Args[5])}
	model.Service.NewServer()
	select {}
}
